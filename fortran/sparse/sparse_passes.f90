!> Passes over a list of sparse rows.
!>
!> Threads find each row's target while the clusters stand still. Transfers are then made by one
!> thread, in order, and each only if it still gains. Blocks do not depend on the threads.
module sparse_passes
    use kinds, only: dp, int64, sp
    use loops, only: loop, loop_chunk, run_loop
    use sparse_datasets, only: sparse_dataset
    use sparse_moves, only: find_target, is_real_move
    use sparse_partitions, only: move_row, sparse_partition, unassigned
    use tuning, only: sparse_chunk
    implicit none (type, external)
    private
    public :: visit_block

    type, extends(loop), public :: sparse_pass
        type(sparse_partition) :: clusters
        type(sparse_dataset) :: data
        logical :: transfers
        integer, pointer, contiguous :: labels(:) => null()  !< By row
        integer(int64), pointer, contiguous :: rows(:) => null()
        !> By place in rows. Under Lloyd's rule, a row that stays has its own cluster as its target.
        integer, pointer, contiguous :: targets(:) => null()
        real(dp), pointer, contiguous :: margins(:) => null(), scratch(:, :) => null()
        real(sp), pointer, contiguous :: dots(:, :) => null()  !< More scratch
    contains
        procedure :: body => aim_chunk
    end type sparse_pass

contains

    !> Aims the rows at these places in the list and, under Hartigan's rule, moves those that gain.
    subroutine visit_block(self, first, last, threads)
        type(sparse_pass), intent(inout) :: self
        integer(int64), intent(in) :: first, last
        integer, intent(in) :: threads

        integer(int64) :: place
        integer :: own

        call run_loop(self, first, last, sparse_chunk, threads)
        if (.not. self%transfers) return
        do place = first, last
            own = self%labels(self%rows(place) + 1)
            if (own /= unassigned) then
                if (.not. should_move(self, place, own)) cycle
            end if
            call move_row(self%clusters, self%data, self%labels, self%rows(place), &
                self%targets(place))
        end do
    end subroutine visit_block

    subroutine aim_chunk(self, chunk)
        class(sparse_pass), intent(inout) :: self
        type(loop_chunk), intent(in) :: chunk

        integer(int64) :: place
        integer :: own

        do place = chunk%first, chunk%last
            own = self%labels(self%rows(place) + 1)
            call find_target(self%clusters, self%data, self%rows(place), own, self%transfers, &
                self%dots(:, chunk%thread), self%scratch(:, chunk%thread), &
                self%scratch(self%clusters%sums%width + 1:, chunk%thread), self%targets(place), &
                self%margins(place))
            if (self%transfers) cycle
            if (.not. should_move(self, place, own)) self%targets(place) = own
        end do
    end subroutine aim_chunk

    pure logical function should_move(self, place, own)
        type(sparse_pass), intent(in) :: self
        integer(int64), intent(in) :: place
        integer, intent(in) :: own

        should_move = self%margins(place) < 0
        if (should_move) should_move = is_real_move(self%clusters, self%data, self%rows(place), &
            own, self%targets(place), self%transfers)
    end function should_move
end module sparse_passes
