!> Chooses how to find the nearest centres for a call's shape, and prepares what that needs.
module query_plans
    use arenas, only: arena, take
    use batches, only: search_request
    use direct_distances, only: wide_lanes
    use finders, only: center_finder, direct, float32_screen, lay_out_for_query, no_screen, &
        screen_for, start_finder
    use kinds, only: dp, int64, tile_points
    use ranking, only: most_ranks
    use tuning, only: chosen, integer_query_centers, direct_steps, direct_steps_if_measured, &
        direct_steps_per_column, path_query, rows_worth_a_screen
    implicit none (type, external)
    private
    public :: lay_out_query, start_query

    type, public :: query_plan
        integer :: method, threads
        logical :: manhattan
        type(search_request) :: request
        type(center_finder) :: finder
        !> Scratch, by thread
        real(dp), pointer, contiguous :: points(:, :) => null(), squares(:, :) => null()
    end type query_plan

contains

    subroutine lay_out_query(self, memory, rows, columns, centers, wanted, measured, manhattan, &
            reused, threads)
        type(query_plan), intent(out) :: self
        type(arena), intent(inout) :: memory
        integer(int64), intent(in) :: rows
        integer, intent(in) :: columns, centers, wanted, threads
        logical, intent(in) :: measured  !< Whether distances are wanted too
        logical, intent(in) :: manhattan
        logical, intent(in) :: reused    !< Whether the plan is likely to serve many calls

        integer(int64) :: steps, width

        self%threads = threads
        self%manhattan = manhattan
        ! A spare rank settles ties without measuring every centre, unless it takes a slower kernel.
        self%request = search_request(wanted, merge(most_ranks, wanted + 2, wanted < most_ranks))

        ! Each screen has a cost for a row and for a call, which few columns or rows do not repay.
        steps = direct_steps
        if (measured) steps = direct_steps_if_measured + direct_steps_per_column &
            * int(columns, int64)
        self%method = merge(screen_for(columns), float32_screen, centers >= integer_query_centers)
        ! However long it is kept, the float32 screen takes a whole panel's time for one row.
        if (rows < rows_worth_a_screen .and. (self%method == float32_screen .or. .not. reused)) then
            self%method = no_screen
        end if
        if (centers * (columns + 2_int64 * wanted) <= steps) self%method = direct
        self%method = merge(direct, chosen(path_query, self%method), manhattan)

        width = merge(wide_lanes, 1, self%method == direct)
        ! The extra keeps threads off each other's cache lines.
        call take(memory, self%points, [integer(int64) :: width * columns + 32, threads])
        call take(memory, self%squares, [integer(int64) :: width * (centers + tile_points) + 32, &
            threads])
        if (self%method == direct) return
        call lay_out_for_query(self%finder, memory, self%method, columns, centers, &
            self%request%depth, threads)
    end subroutine lay_out_query

    subroutine start_query(self, centers)
        type(query_plan), intent(inout) :: self
        real(dp), intent(in), contiguous :: centers(:, :)

        if (self%method /= direct) call start_finder(self%finder, centers, value_range=0.0_dp)
    end subroutine start_query
end module query_plans
