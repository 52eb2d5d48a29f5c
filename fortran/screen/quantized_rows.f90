!> Loads rows for the screens, and keeps those that come back quantised to 16 bits.
!>
!> Rows near a border are screened again and again, and fetching them from memory takes as long as
!> the distances do. A quantised row is a quarter or half the size, with a larger absolute error.
module quantized_rows
    use, intrinsic :: iso_c_binding, only: c_f_pointer
    use arenas, only: arena, claim, take
    use datasets, only: dataset, prefetch_rows
    use error_bounds, only: far_away
    use kinds, only: int16, int32, int64, lanes, sp
    use quantization, only: quantize, rounding, untrusted
    use screened_rows, only: convert_panel, convert_row
    use screens, only: float_screen
    use tuning, only: coarsest_quantization, dense_run_spacing, most_prefetched_lines, &
        passes_before_quantizing
    implicit none (type, external)
    private
    public :: quantized_bytes, lay_out_quantized, keep_after, drop_coarse_rows
    public :: fetch_rows, load_rows, load_panel, load_digits

    !> As a row's unit
    real(sp), parameter :: not_made = 0, too_coarse = -1

    type, public :: quantized_copy
        logical :: kept = .false.
        integer(int16), pointer, contiguous :: digits(:, :) => null()  !< Padded to an even number
        type(rounding), pointer, contiguous :: rounded(:) => null()
    end type quantized_copy

contains

    pure integer(int64) function quantized_bytes(columns)
        integer, intent(in) :: columns

        quantized_bytes = 2_int64 * (columns + mod(columns, 2)) + storage_size(untrusted) / 8
    end function quantized_bytes

    subroutine lay_out_quantized(self, memory, rows, columns)
        type(quantized_copy), intent(out) :: self
        type(arena), intent(inout) :: memory
        integer(int64), intent(in) :: rows
        integer, intent(in) :: columns

        call take(memory, self%digits, [int(columns + mod(columns, 2), int64), rows])
        call c_f_pointer(claim(memory, storage_size(untrusted), [rows]), self%rounded, [rows])
    end subroutine lay_out_quantized

    !> Starts to keep rows, if there is memory, once a run has made enough passes for that to pay.
    subroutine keep_after(self, passes)
        type(quantized_copy), intent(inout) :: self
        integer, intent(in) :: passes

        if (self%kept .or. .not. associated(self%digits)) return
        self%kept = passes >= passes_before_quantizing
        if (self%kept) self%rounded = rounding(not_made, 0, 0)
    end subroutine keep_after

    !> Starts rows on their way from memory, and quantises any that are missing.
    subroutine fetch_rows(self, data, screen, rows, point)
        type(quantized_copy), intent(inout) :: self
        type(dataset), intent(in) :: data
        type(float_screen), intent(in) :: screen
        integer(int64), intent(in), contiguous :: rows(:)
        real(sp), intent(out) :: point(data%columns)  !< Scratch

        if (self%kept) then
            call fetch_digits(size(self%digits, 1), self%digits, self%rounded)
        else
            call prefetch_rows(data, rows)
        end if
    contains
        subroutine fetch_digits(width, digits, rounded)
            integer, intent(in) :: width
            integer(int16), intent(inout) :: digits(width, data%rows)
            type(rounding), intent(inout) :: rounded(data%rows)

            integer, parameter :: line = 32
            integer(int16), volatile :: sink
            integer :: entry, column

            ! As in prefetch_rows
            do entry = 1, merge(size(rows), 0, &
                    rows(size(rows)) - rows(1) >= dense_run_spacing * size(rows))
                do column = 1, min(width + line - 1, line * most_prefetched_lines), line
                    sink = digits(min(column, width), rows(entry))
                end do
            end do
            do entry = 1, size(rows)
                associate (row => rows(entry))
                    if (rounded(row)%unit /= not_made) cycle
                    call round_row(screen, data, row, 16, point, digits(:, row), rounded(row))
                    if (rounded(row)%error >= far_away) rounded(row)%unit = too_coarse
                end associate
            end do
        end subroutine fetch_digits
    end subroutine fetch_rows

    pure subroutine round_row(screen, data, row, bits, point, digits, rounded)
        type(float_screen), intent(in) :: screen
        type(dataset), intent(in) :: data
        integer(int64), intent(in) :: row
        integer, intent(in) :: bits
        real(sp), intent(out) :: point(data%columns)
        integer(int16), intent(out), contiguous :: digits(:)
        type(rounding), intent(out) :: rounded

        real(sp) :: error

        call convert_row(screen, data, row, point, error)
        if (error < far_away) call quantize(data%columns, point, bits, digits, rounded)
        if (error < far_away .and. rounded%error < far_away) return
        digits = 0
        rounded = untrusted
    end subroutine round_row

    pure logical function has_copy(self, row)
        type(quantized_copy), intent(in) :: self
        integer(int64), intent(in) :: row

        has_copy = self%kept
        if (has_copy) has_copy = self%rounded(row)%unit > 0
    end function has_copy

    !> A fetched row for the integer screen.
    pure subroutine load_digits(self, data, screen, row, bits, point, digits, rounded)
        type(quantized_copy), intent(in) :: self
        type(dataset), intent(in) :: data
        type(float_screen), intent(in) :: screen
        integer(int64), intent(in) :: row
        integer, intent(in) :: bits
        real(sp), intent(out) :: point(data%columns)  !< With 8 bits, the row in float32
        integer(int16), intent(out), contiguous :: digits(:)
        type(rounding), intent(out) :: rounded

        if (bits == 16 .and. has_copy(self, row)) then
            call copy(self%digits(:, row), digits)
            rounded = self%rounded(row)
        else
            call round_row(screen, data, row, bits, point, digits, rounded)
        end if
    contains
        pure subroutine copy(kept, digits)
            integer(int16), intent(in) :: kept(data%columns)
            integer(int16), intent(out), contiguous :: digits(:)

            digits(:data%columns) = kept
            digits(data%columns + 1:) = 0
        end subroutine copy
    end subroutine load_digits

    !> Fetched rows for the float32 screen, from their quantised copies if they have any.
    subroutine load_rows(self, data, screen, count, rows, points, error)
        type(quantized_copy), intent(in) :: self
        type(dataset), intent(in) :: data
        type(float_screen), intent(in) :: screen
        integer, intent(in) :: count
        integer(int64), intent(in) :: rows(count)
        real(sp), intent(out) :: points(data%columns, count), error(count)

        integer :: entry

        do entry = 1, count
            associate (row => rows(entry))
                if (has_copy(self, row)) then
                    call unpack_row(self%digits(:, row), self%rounded(row)%unit, points(:, entry))
                    error(entry) = self%rounded(row)%error
                else
                    call convert_row(screen, data, row, points(:, entry), error(entry))
                end if
            end associate
        end do
    contains
        pure subroutine unpack_row(digits, unit, point)
            integer(int16), intent(in) :: digits(data%columns)
            real(sp), value :: unit
            real(sp), intent(out) :: point(data%columns)

            point = digits * unit
        end subroutine unpack_row
    end subroutine load_rows

    !> Likewise, into the lanes of a panel.
    pure subroutine load_panel(self, data, screen, rows, panel, error)
        type(quantized_copy), intent(in) :: self
        type(dataset), intent(in) :: data
        type(float_screen), intent(in) :: screen
        integer(int64), intent(in) :: rows(lanes)
        real(sp), intent(out) :: panel(lanes, data%columns), error(lanes)

        real(sp) :: units(lanes), errors(lanes)

        if (.not. self%kept) then
            call convert_panel(screen, data, rows, panel, error)
            return
        end if
        call read_roundings(self%rounded, units, errors)
        if (minval(units) > 0) then
            call unpack_rows(data%columns, size(self%digits, 1) / 2, self%digits, panel)
            error = errors
        else
            ! A row must have the same error in every panel of a search, whoever shares it.
            call convert_panel(screen, data, rows, panel, error)
            error = max(error, merge(errors, 0.0_sp, units > 0))
        end if
    contains
        pure subroutine read_roundings(rounded, units, errors)
            type(rounding), intent(in) :: rounded(data%rows)
            real(sp), intent(out) :: units(lanes), errors(lanes)

            units = rounded(rows)%unit
            errors = rounded(rows)%error
        end subroutine read_roundings

        !> One load serves two columns, the first in the low half on a little-endian CPU.
        pure subroutine unpack_rows(columns, pairs, digits, panel)
            integer, intent(in) :: columns, pairs
            integer(int16), intent(in) :: digits(2, pairs, data%rows)
            real(sp), intent(out) :: panel(lanes, columns)

            integer(int32) :: words(lanes)
            integer :: pair, lane

            do pair = 1, pairs
                !GCC$ unroll 16
                do lane = 1, lanes
                    words(lane) = transfer(digits(:, pair, rows(lane)), 0_int32)
                end do
                !$omp simd
                do lane = 1, lanes
                    panel(lane, 2 * pair - 1) = shifta(shiftl(words(lane), 16), 16) * units(lane)
                end do
                if (2 * pair > columns) exit
                !$omp simd
                do lane = 1, lanes
                    panel(lane, 2 * pair) = shifta(words(lane), 16) * units(lane)
                end do
            end do
        end subroutine unpack_rows
    end subroutine load_panel

    !> Gives up the copies whose error is a noticeable part of the distance to a row's runner-up.
    subroutine drop_coarse_rows(self, count, rows, distances)
        type(quantized_copy), intent(inout) :: self
        integer, intent(in) :: count
        integer(int64), intent(in) :: rows(count)
        real(sp), intent(in) :: distances(count)

        integer :: entry

        do entry = 1, merge(count, 0, self%kept)
            if (self%rounded(rows(entry))%error <= coarsest_quantization * distances(entry)) cycle
            self%rounded(rows(entry))%unit = too_coarse
        end do
    end subroutine drop_coarse_rows
end module quantized_rows
