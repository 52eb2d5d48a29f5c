!> The start of AS 136: each row's nearest centre, and its second choice.
module first_choices
    use batches, only: batch, fill_batch, search_request
    use blocks, only: transfer_loop
    use candidates, only: find_nearest
    use finders, only: open_batch
    use kinds, only: int64
    use loops, only: loop_chunk
    use partitions, only: relabel
    implicit none (type, external)
    private

    type, extends(transfer_loop), public :: first_choice_loop
    contains
        procedure :: body => choose_two
    end type first_choice_loop

contains

    subroutine choose_two(self, chunk)
        class(first_choice_loop), intent(inout) :: self
        type(loop_chunk), intent(in) :: chunk

        type(batch), pointer :: found
        integer(int64) :: start

        found => open_batch(self%finder, chunk%thread, search_request(wanted=2, depth=3, &
            with_bounds=.true.))
        do start = chunk%first, chunk%last, found%capacity
            call fill_batch(found, start, chunk%last)
            call find_nearest(self%finder, found, self%data, self%clusters%centers)
            call relabel(self%clusters, found%count, found%row, found%center)
            self%state%second(start:start + found%count - 1) = found%center(:found%count, 2)
        end do
    end subroutine choose_two
end module first_choices
