!> Chooses how to find the nearest centres for a call's shape, and prepares what that needs.
module query_plans
    use, intrinsic :: iso_c_binding, only: c_f_pointer
    use arenas, only: arena, claim, take
    use expansions, only: expansion, lay_out_expansion, start_expansion
    use gaps, only: wide_lanes
    use kinds, only: dp, int16, int32, int64, lanes, sp
    use screens, only: lay_out_screen, screen, start_screen
    use shortlists, only: coarse_screen, lay_out_coarse_screen, start_coarse_screen
    implicit none (type, external)
    private
    public :: lay_out_query, start_query, record_in

    integer, parameter, public :: most_wanted = 64
    !> Every centre is measured, for a panel of rows or row by row; or a float32 or 16-bit screen
    !> finds the candidates.
    integer, parameter, public :: direct = 0, unscreened = 1, rows_in_lanes = 2, coarse = 3

    type, public :: query
        integer :: method
        type(screen) :: view
        type(coarse_screen) :: coarse_view
        type(expansion) :: expanded
        ! Scratch for a panel of rows; the last index is the thread's
        real(sp), pointer, contiguous :: points(:, :) => null(), bounds(:, :) => null()
        integer(int16), pointer, contiguous :: digits(:, :) => null()
        integer(int32), pointer, contiguous :: dots(:, :) => null(), flagged(:, :) => null()
        integer, pointer, contiguous :: candidates(:, :) => null()
        real(dp), pointer, contiguous :: shifted(:, :) => null(), measured(:, :) => null()
    end type query

contains

    subroutine lay_out_query(self, memory, rows, columns, centers, wanted, measured, manhattan, &
            threads)
        type(query), intent(out) :: self
        type(arena), intent(inout) :: memory
        integer(int64), intent(in) :: rows
        integer, intent(in) :: columns, centers, wanted, threads
        logical, intent(in) :: measured  !< Whether distances are wanted too
        logical, intent(in) :: manhattan

        type(query), pointer :: record
        integer(int64) :: places, width

        record => record_in(memory)
        call lay_out_expansion(self%expanded, memory, columns, centers, euclidean=.not. manhattan)
        self%method = direct
        if (.not. manhattan) then
            self%method = fastest_method(rows, columns, centers, wanted, measured, self%expanded)
        end if

        places = centers
        width = lanes * int(columns, int64)
        if (self%method == direct) then
            call take(memory, self%shifted, [integer(int64) :: width + 32, threads])
            call take(memory, self%measured, [wide_lanes * (places + 32), int(threads, int64)])
            return
        end if
        if (self%method /= unscreened) then
            call lay_out_screen(self%view, memory, columns, centers, 1, rows_in_lanes=.true.)
            call take(memory, self%points, [integer(int64) :: width, threads])
        end if
        if (self%method == coarse) then
            call lay_out_coarse_screen(self%coarse_view, memory, columns, centers)
            places = self%coarse_view%places
            call take(memory, self%digits, [integer(int64) :: width, threads])
            call take(memory, self%dots, [integer(int64) :: lanes * places, threads])
            call take(memory, self%bounds, [integer(int64) :: places, threads])
            call take(memory, self%flagged, [integer(int64) :: places, threads])
        end if
        ! The extra keeps threads off each other's cache lines.
        call take(memory, self%candidates, [integer(int64) :: places + 32, threads])
        call take(memory, self%measured, [integer(int64) :: places + 32, threads])
        call take(memory, self%shifted, [integer(int64) :: columns + 32, threads])
    end subroutine lay_out_query

    !> Each screen has a cost for a row and for a call, which few columns or rows do not repay.
    pure integer function fastest_method(rows, columns, centers, wanted, measured, expanded) &
            result(method)
        integer(int64), intent(in) :: rows
        integer, intent(in) :: columns, centers, wanted
        logical, intent(in) :: measured
        type(expansion), intent(in) :: expanded

        integer(int64) :: steps, affordable

        steps = centers * (columns + 2_int64 * wanted)
        affordable = merge(500 + 20_int64 * columns, 128_int64, measured)
        if (steps <= affordable .and. .not. expanded%in_use) then
            method = direct
        else if (rows < 8 .or. (columns >= 128 .and. centers <= 2 * wanted + 2)) then
            method = unscreened
        else if ((columns >= 96 .and. centers > 16) .or. (columns >= 48 .and. centers > 48)) then
            method = coarse
        else
            method = rows_in_lanes
        end if
    end function fastest_method

    subroutine start_query(self, centers, measured)
        type(query), intent(inout) :: self
        real(dp), intent(in), contiguous :: centers(:, :)
        logical, intent(in) :: measured

        if (measured) call start_expansion(self%expanded, centers)
        if (self%method == direct .or. self%method == unscreened) return
        call start_screen(self%view, centers, reach=0.0_dp)
        if (self%method /= coarse) return
        call start_coarse_screen(self%coarse_view, self%view, self%digits)
    end subroutine start_query

    !> The plan is the first thing in its buffer.
    function record_in(memory) result(self)
        type(arena), intent(inout) :: memory
        type(query), pointer :: self

        call c_f_pointer(claim(memory, storage_size(self), [1_int64]), self)
    end function record_in
end module query_plans
