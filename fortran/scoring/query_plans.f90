!> Chooses how to find the nearest centres for a call's shape, and prepares what that needs.
module query_plans
    use arenas, only: arena, take
    use batches, only: search_request
    use direct_distances, only: wide_lanes
    use expansions, only: expansion, lay_out_expansion, start_expansion
    use finders, only: center_finder, direct, lay_out_for_query, screen_for, no_screen, start_finder
    use kinds, only: dp, int64, tile_points
    use ranking, only: most_ranks
    use tuning, only: chosen, direct_steps, direct_steps_if_measured, direct_steps_per_column, &
        path_query, rows_worth_a_screen
    implicit none (type, external)
    private
    public :: lay_out_query, start_query

    type, public :: query_plan
        integer :: method, threads
        logical :: manhattan
        type(search_request) :: request
        type(center_finder) :: finder
        type(expansion) :: expanded
        !> Scratch, by thread
        real(dp), pointer, contiguous :: points(:, :) => null(), squares(:, :) => null()
    end type query_plan

contains

    subroutine lay_out_query(self, memory, rows, columns, centers, wanted, measured, manhattan, &
            threads)
        type(query_plan), intent(out) :: self
        type(arena), intent(inout) :: memory
        integer(int64), intent(in) :: rows
        integer, intent(in) :: columns, centers, wanted, threads
        logical, intent(in) :: measured  !< Whether distances are wanted too
        logical, intent(in) :: manhattan

        integer(int64) :: steps, width

        self%threads = threads
        self%manhattan = manhattan
        ! A spare rank settles ties without measuring every centre, unless it takes a slower kernel.
        self%request = search_request(wanted, merge(most_ranks, wanted + 2, wanted < most_ranks))
        call lay_out_expansion(self%expanded, memory, columns, centers, euclidean=.not. manhattan)

        ! Each screen has a cost for a row and for a call, which few columns or rows do not repay.
        steps = direct_steps
        if (measured) steps = direct_steps_if_measured + direct_steps_per_column &
            * int(columns, int64)
        self%method = screen_for(columns)
        if (rows < rows_worth_a_screen) self%method = no_screen
        if (centers * (columns + 2_int64 * wanted) <= steps .and. .not. self%expanded%in_use) then
            self%method = direct
        end if
        self%method = merge(direct, chosen(path_query, self%method), manhattan)
        if (self%method /= no_screen .and. self%method /= direct) self%method = screen_for(columns)

        width = merge(wide_lanes, 1, self%method == direct)
        ! The extra keeps threads off each other's cache lines.
        call take(memory, self%points, [integer(int64) :: width * columns + 32, threads])
        call take(memory, self%squares, [integer(int64) :: width * (centers + tile_points) + 32, &
            threads])
        if (self%method == direct) return
        call lay_out_for_query(self%finder, memory, self%method, columns, centers, &
            self%request%depth, threads)
    end subroutine lay_out_query

    subroutine start_query(self, centers, measured)
        type(query_plan), intent(inout) :: self
        real(dp), intent(in), contiguous :: centers(:, :)
        logical, intent(in) :: measured

        if (self%method == direct) return
        if (measured) call start_expansion(self%expanded, centers)
        call start_finder(self%finder, centers, value_range=0.0_dp)
    end subroutine start_query
end module query_plans
