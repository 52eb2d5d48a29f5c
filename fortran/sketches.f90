!> Rows on their way to the screen, and 16-bit sketches of those that come back.
!>
!> Rows near a border are screened again and again, and fetching them from memory takes as long as
!> the distances do. A sketch is a quarter or half the size, and its error is just more blur.
module sketches
    use arenas, only: arena, take
    use datasets, only: dataset, prefetch_rows
    use kinds, only: int16, int64, sp
    use screens, only: screen, stage_row
    implicit none (type, external)
    private
    public :: sketch_bytes, lay_out_sketches, keep_sketches, stage_rows, drop_coarse_sketches

    real(sp), parameter :: not_made = 0, too_coarse = -1

    type, public :: row_sketches
        logical :: allowed = .false.  !< Whether there is memory for them
        logical :: kept = .false.
        integer(int16), pointer, contiguous :: digits(:, :) => null()
        real(sp), pointer, contiguous :: units(:) => null()  !< What a digit is worth, by row
    end type row_sketches

contains

    pure integer(int64) function sketch_bytes(columns)
        integer, intent(in) :: columns

        sketch_bytes = 2_int64 * columns + 4
    end function sketch_bytes

    subroutine lay_out_sketches(self, memory, rows, columns)
        type(row_sketches), intent(out) :: self
        type(arena), intent(inout) :: memory
        integer(int64), intent(in) :: rows
        integer, intent(in) :: columns

        self%allowed = .true.
        call take(memory, self%digits, [int(columns, int64), rows])
        call take(memory, self%units, [rows])
    end subroutine lay_out_sketches

    !> Starts on sketches once a run has made enough passes to suggest that they will pay.
    subroutine keep_sketches(self, passes)
        type(row_sketches), intent(inout) :: self
        integer(int64), intent(in) :: passes

        if (self%kept .or. .not. self%allowed .or. passes < 2) return
        self%kept = .true.
        self%units = not_made
    end subroutine keep_sketches

    !> Converts rows for the screen: from their sketches if they have any, and else making them.
    subroutine stage_rows(self, data, view, count, rows, points, blur)
        type(row_sketches), intent(in) :: self
        type(dataset), intent(in) :: data
        type(screen), intent(in) :: view
        integer, intent(in) :: count
        integer(int64), intent(in) :: rows(count)
        real(sp), intent(out) :: points(data%columns, count), blur(count)

        integer :: entry

        if (self%kept) then
            call use_sketches(data%columns, self%digits, self%units)
        else
            call prefetch_rows(data, rows)
            do entry = 1, count
                call stage_row(view, data, rows(entry), points(:, entry), blur(entry))
            end do
        end if
    contains
        subroutine use_sketches(columns, digits, units)
            integer, intent(in) :: columns
            integer(int16), intent(inout) :: digits(columns, data%rows)
            real(sp), intent(inout) :: units(data%rows)

            integer(int16), volatile :: sink
            real(sp) :: blur_per_unit
            integer :: column

            ! Half a unit in each column, and a little for the float32 rounding around it.
            blur_per_unit = 0.52_sp * sqrt(real(columns, sp))
            do entry = 1, merge(count, 0, rows(count) - rows(1) >= 2 * count)  ! As in prefetch_rows
                do column = 1, min(columns + 31, 256), 32
                    sink = digits(min(column, columns), rows(entry))
                end do
            end do
            blur = units(rows)
            do entry = 1, count
                if (blur(entry) > 0) then
                    points(:, entry) = digits(:, rows(entry)) * blur(entry)
                    blur(entry) = blur_per_unit * blur(entry)
                else
                    call stage_row(view, data, rows(entry), points(:, entry), blur(entry))
                    if (units(rows(entry)) == not_made) then
                        call sketch(columns, points(:, entry), digits(:, rows(entry)), &
                            units(rows(entry)))
                    end if
                end if
            end do
        end subroutine use_sketches
    end subroutine stage_rows

    pure subroutine sketch(columns, point, digits, unit)
        integer, intent(in) :: columns
        real(sp), intent(in) :: point(columns)
        integer(int16), intent(out) :: digits(columns)
        real(sp), intent(out) :: unit

        real(sp), parameter :: largest_digit = 32000, smallest_point = 2.0_sp**(-38)
        real(sp) :: widest, gain
        integer :: column

        widest = smallest_point
        do column = 1, columns
            widest = max(widest, abs(point(column)))
        end do
        unit = widest / largest_digit
        gain = 1 / unit
        digits = int(point * gain + sign(0.5_sp, point), int16)
    end subroutine sketch

    !> Gives up the sketches that blur a noticeable part of the distance to a row's rivals.
    subroutine drop_coarse_sketches(self, count, rows, blur, distances)
        type(row_sketches), intent(in) :: self
        integer, intent(in) :: count
        integer(int64), intent(in) :: rows(count)
        real(sp), intent(in) :: blur(count), distances(count)

        integer :: entry

        do entry = 1, merge(count, 0, self%kept)
            if (blur(entry) > 1.0e-3_sp * distances(entry)) self%units(rows(entry)) = too_coarse
        end do
    end subroutine drop_coarse_sketches
end module sketches
