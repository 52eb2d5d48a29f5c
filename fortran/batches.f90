!> A batch of rows to search, with what is found about them, and each thread's room to do it in.
module batches
    use arenas, only: arena, take
    use kinds, only: int32, int64, lanes, sp
    use omp_lib, only: omp_get_thread_num
    use ranking, only: most_points, most_ranks
    use screens, only: screen
    use sketches, only: row_sketches
    implicit none (type, external)
    private
    public :: lay_out_scratch, open_batch

    integer, parameter, public :: most_groups = 256
    integer, parameter, public :: most_rows = most_points

    !> Memory for one batch on each thread.
    type, public :: search_scratch
        integer :: capacity  !< Rows in a batch: few enough to stay in cache
        real(sp), pointer, contiguous :: points(:, :) => null()
        integer, pointer, contiguous :: queues(:, :) => null()
        integer, pointer, contiguous :: candidates(:, :) => null()  !< A list of centres each
        type(row_sketches) :: sketches
    end type search_scratch

    type, public :: batch
        ! What the caller fills in
        integer :: count
        integer(int64) :: row(most_rows)
        integer :: held(most_rows, 2)  !< The centres that the row's bounds leave out
        real(sp) :: weight(most_rows)  !< Share of the heaviest, to rank by cost of joining; else 0
        ! What search finds
        integer :: center(most_rows, 2)            !< The best and second best
        real(sp) :: lower(most_rows, most_ranks)   !< No centre of this rank or after is nearer
        real(sp) :: upper(most_rows, 2)            !< The centre of this rank is no further
        real(sp) :: runner_up(most_rows)           !< Like the last `lower`, for the groups screened
        ! Working state
        integer(int32) :: key(most_rows, most_ranks)
        integer :: held_group(most_rows, 2)
        real(sp) :: blur(most_rows), unscreened(most_rows)
        integer :: capacity, depth
        logical :: joining
        type(row_sketches) :: sketches
        real(sp), pointer, contiguous :: points(:, :)
        integer, pointer, contiguous :: queues(:, :), candidates(:)
    end type batch

contains

    subroutine lay_out_scratch(self, memory, view, threads)
        type(search_scratch), intent(out) :: self
        type(arena), intent(inout) :: memory
        type(screen), intent(in) :: view
        integer, intent(in) :: threads

        integer(int64) :: staged

        self%capacity = lanes * max(1, min(most_rows, 2**17 / view%columns) / lanes)
        staged = merge(lanes, self%capacity, view%rows_in_lanes)
        call take(memory, self%points, [integer(int64) :: view%columns, staged * threads])
        call take(memory, self%queues, [integer(int64) :: self%capacity, view%groups * threads])
        call take(memory, self%candidates, [integer(int64) :: view%places, threads])
    end subroutine lay_out_scratch

    !> An empty batch in the calling thread's share of the scratch.
    subroutine open_batch(self, scratch)
        type(batch), intent(out) :: self
        type(search_scratch), intent(in) :: scratch

        integer :: thread, staged, groups

        thread = min(omp_get_thread_num(), size(scratch%candidates, 2) - 1)
        staged = size(scratch%points, 2) / size(scratch%candidates, 2)
        groups = size(scratch%queues, 2) / size(scratch%candidates, 2)
        self%count = 0
        self%capacity = scratch%capacity
        self%sketches = scratch%sketches
        self%points => scratch%points(:, thread * staged + 1:(thread + 1) * staged)
        self%queues => scratch%queues(:, thread * groups + 1:(thread + 1) * groups)
        self%candidates => scratch%candidates(:, thread + 1)
    end subroutine open_batch
end module batches
