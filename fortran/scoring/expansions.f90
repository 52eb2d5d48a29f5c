!> Tables of distances from expanded squares, which take one multiply-add for each term.
!>
!> Rows and centres are taken from a typical centre, so that a common offset costs no digits. The
!> few squares that would cancel, leave the table's range or upset a tie for nearest are taken again
!> directly, in float64.
module expansions
    use, intrinsic :: iso_c_binding, only: c_f_pointer, c_ptr
    use arenas, only: arena, claim, take
    use datasets, only: dataset, scale_of
    use distances, only: exact_squares, quick_square, quick_square_between
    use kinds, only: dp, int64, sp, wp
    use products, only: narrow_panel, product_rows, wide_panel
    use screens, only: typical_point
    use tuning, only: cached_rows
    implicit none (type, external)
    private
    public :: lay_out_expansion, start_expansion, expand_wide, expand_narrow

    !> A square of this share of the row's own has lost over a digit to cancellation.
    real(sp), parameter :: cancelled = 1.0_sp / 16
    !> Squares of points whose own are below this share of the largest number cannot overflow.
    real(sp), parameter :: safe_share = 1.0_sp / 8

    type, public :: expansion
        logical :: narrow  !< Whether the table is float32, and with it the panels and the scratch
        integer :: places  !< Centres, padded to whole panels
        real(dp), pointer, contiguous :: origin(:) => null()
        type(c_ptr) :: panels, scratch
    end type expansion

contains

    subroutine lay_out_expansion(self, memory, columns, centers, narrow, threads)
        type(expansion), intent(out) :: self
        type(arena), intent(inout) :: memory
        integer, intent(in) :: columns, centers, threads
        logical, intent(in) :: narrow

        integer :: bits

        bits = merge(storage_size(1.0_sp), storage_size(1.0_dp), narrow)
        self%narrow = narrow
        self%places = centers + modulo(-centers, merge(narrow_panel, wide_panel, narrow))
        call take(memory, self%origin, [integer(int64) :: columns])
        self%panels = claim(memory, bits, [columns + 1_int64, int(self%places, int64)])
        self%scratch = claim(memory, bits, &
            [integer(int64) :: int(columns, int64) + self%places, cached_rows, threads])
    end subroutine lay_out_expansion

    subroutine start_expansion(self, centers)
        type(expansion), intent(inout) :: self
        real(dp), intent(in), contiguous :: centers(:, :)

        call typical_point(centers, self%origin)
        if (self%narrow) then
            call fill_narrow_panels(self, centers, self%origin)
        else
            call fill_wide_panels(self, centers, self%origin)
        end if
    end subroutine start_expansion

    subroutine fill_wide_panels(self, centers, origin)
        integer, parameter :: rp = dp, width = wide_panel
        include "panels.inc"
    end subroutine fill_wide_panels

    subroutine fill_narrow_panels(self, centers, origin)
        integer, parameter :: rp = sp, width = narrow_panel
        include "panels.inc"
    end subroutine fill_narrow_panels

    subroutine expand_wide(self, data, centers, first, last, thread, rooted, table)
        use products, only: square_all => square_wide
        integer, parameter :: rp = dp
        include "expand.inc"
    end subroutine expand_wide

    subroutine expand_narrow(self, data, centers, first, last, thread, rooted, table)
        use products, only: square_all => square_narrow
        integer, parameter :: rp = sp
        include "expand.inc"
    end subroutine expand_narrow
end module expansions
