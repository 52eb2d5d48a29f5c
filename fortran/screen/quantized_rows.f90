!> Loads rows for the float32 screen, and keeps those that come back quantised to 16 bits.
!>
!> Rows near a border are screened again and again, and fetching them from memory takes as long as
!> the distances do. A quantised row is a quarter or half the size, with a larger absolute error.
module quantized_rows
    use arenas, only: arena, take
    use datasets, only: dataset, prefetch_rows
    use error_bounds, only: far_away
    use kinds, only: int32, int64, lanes, sp
    use screened_rows, only: convert_panel, convert_row
    use screens, only: float_screen
    use tuning, only: coarsest_quantization, dense_run_spacing, most_prefetched_lines, &
        passes_before_quantizing
    implicit none (type, external)
    private
    public :: quantized_bytes, lay_out_quantized, count_pass, drop_coarse_rows
    public :: fetch_rows, load_rows, load_panel

    real(sp), parameter :: not_made = 0, too_coarse = -1

    type, public :: quantized_copy
        integer :: passes = 0
        logical :: kept = .false.
        !> A word has a digit from each half of the row, so one load serves two columns.
        integer(int32), pointer, contiguous :: words(:, :) => null()
        real(sp), pointer, contiguous :: units(:) => null()  !< What a digit is worth, by row
    end type quantized_copy

contains

    pure integer(int64) function quantized_bytes(columns)
        integer, intent(in) :: columns

        quantized_bytes = 4_int64 * words_in(columns) + 4
    end function quantized_bytes

    pure integer function words_in(columns)
        integer, intent(in) :: columns

        words_in = columns - columns / 2
    end function words_in

    subroutine lay_out_quantized(self, memory, rows, columns)
        type(quantized_copy), intent(out) :: self
        type(arena), intent(inout) :: memory
        integer(int64), intent(in) :: rows
        integer, intent(in) :: columns

        call take(memory, self%words, [int(words_in(columns), int64), rows])
        call take(memory, self%units, [rows])
    end subroutine lay_out_quantized

    !> Starts to keep rows, if there is memory, once a run has made enough passes for that to pay.
    subroutine count_pass(self)
        type(quantized_copy), intent(inout) :: self

        if (self%kept .or. .not. associated(self%units)) return
        self%passes = self%passes + 1
        if (self%passes < passes_before_quantizing) return
        self%kept = .true.
        self%units = not_made
    end subroutine count_pass

    !> Starts rows on their way from memory, and quantises any that are missing.
    subroutine fetch_rows(self, data, screen, rows, point)
        type(quantized_copy), intent(inout) :: self
        type(dataset), intent(in) :: data
        type(float_screen), intent(in) :: screen
        integer(int64), intent(in), contiguous :: rows(:)
        real(sp), intent(out) :: point(data%columns)  !< Scratch

        if (self%kept) then
            call fetch_words(words_in(data%columns), self%words, self%units)
        else
            call prefetch_rows(data, rows)
        end if
    contains
        subroutine fetch_words(length, words, units)
            integer, intent(in) :: length
            integer(int32), intent(inout) :: words(length, data%rows)
            real(sp), intent(inout) :: units(data%rows)

            integer(int32), volatile :: sink
            real(sp) :: error
            integer :: entry, word

            ! As in prefetch_rows
            do entry = 1, merge(size(rows), 0, rows(size(rows)) - rows(1) >= dense_run_spacing &
                * size(rows))
                do word = 1, min(length + 15, 16 * most_prefetched_lines), 16
                    sink = words(min(word, length), rows(entry))
                end do
            end do
            do entry = 1, size(rows)
                if (units(rows(entry)) /= not_made) cycle
                call convert_row(screen, data, rows(entry), point, error)
                units(rows(entry)) = too_coarse
                if (error >= far_away) cycle
                call quantize(data%columns, point, words(:, rows(entry)), units(rows(entry)))
            end do
        end subroutine fetch_words
    end subroutine fetch_rows

    !> Converts fetched rows for the screen, from their quantised copies if they have any.
    subroutine load_rows(self, data, screen, count, rows, points, error)
        type(quantized_copy), intent(in) :: self
        type(dataset), intent(in) :: data
        type(float_screen), intent(in) :: screen
        integer, intent(in) :: count
        integer(int64), intent(in) :: rows(count)
        real(sp), intent(out) :: points(data%columns, count), error(count)

        real(sp) :: unit
        integer :: entry

        unit = not_made
        do entry = 1, count
            if (self%kept) unit = self%units(rows(entry))
            if (unit > 0) then
                call unpack_row(data%columns, self%words(:, rows(entry)), points(:, entry))
                error(entry) = error_of(unit, data%columns)
            else
                call convert_row(screen, data, rows(entry), points(:, entry), error(entry))
            end if
        end do
    contains
        pure subroutine unpack_row(columns, words, point)
            integer, intent(in) :: columns
            integer(int32), intent(in) :: words(words_in(columns))
            real(sp), intent(out) :: point(columns)

            integer :: word

            !$omp simd
            do word = 1, columns / 2
                point(word) = low_digit(words(word)) * unit
                point(size(words) + word) = high_digit(words(word)) * unit
            end do
            point(size(words)) = low_digit(words(size(words))) * unit
        end subroutine unpack_row
    end subroutine load_rows

    !> Likewise, into the lanes of a panel.
    pure subroutine load_panel(self, data, screen, rows, panel, error)
        type(quantized_copy), intent(in) :: self
        type(dataset), intent(in) :: data
        type(float_screen), intent(in) :: screen
        integer(int64), intent(in) :: rows(lanes)
        real(sp), intent(out) :: panel(lanes, data%columns), error(lanes)

        real(sp) :: units(lanes)

        if (.not. self%kept) then
            call convert_panel(screen, data, rows, panel, error)
            return
        end if
        units = self%units(rows)
        if (minval(units) > 0) then
            call unpack_rows(data%columns, words_in(data%columns), self%words, panel)
            error = 0
        else
            call convert_panel(screen, data, rows, panel, error)
        end if
        ! A row must have the same error in every panel of a search, whoever shares it.
        error = max(error, error_of(units, data%columns))
    contains
        pure subroutine unpack_rows(columns, length, words, panel)
            integer, intent(in) :: columns, length
            integer(int32), intent(in) :: words(length, data%rows)
            real(sp), intent(out) :: panel(lanes, columns)

            integer(int32) :: gathered(lanes)
            integer :: word, lane

            do word = 1, length
                !GCC$ unroll 16
                do lane = 1, lanes
                    gathered(lane) = words(word, rows(lane))
                end do
                !$omp simd
                do lane = 1, lanes
                    panel(lane, word) = low_digit(gathered(lane)) * units(lane)
                end do
                if (length + word > columns) exit
                !$omp simd
                do lane = 1, lanes
                    panel(lane, length + word) = high_digit(gathered(lane)) * units(lane)
                end do
            end do
        end subroutine unpack_rows
    end subroutine load_panel

    pure subroutine quantize(columns, point, words, unit)
        integer, intent(in) :: columns
        real(sp), intent(in) :: point(columns)
        integer(int32), intent(out) :: words(words_in(columns))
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
        words(size(words)) = iand(digit(point(size(words))), maskr(16))
        words(:columns / 2) = ior(iand(digit(point(:columns / 2)), maskr(16)), &
            shiftl(digit(point(size(words) + 1:)), 16))
    contains
        elemental integer(int32) function digit(value)
            real(sp), intent(in) :: value

            digit = int(value * gain + sign(0.5_sp, value), int32)
        end function digit
    end subroutine quantize

    elemental integer(int32) function low_digit(word)
        integer(int32), intent(in) :: word

        low_digit = high_digit(shiftl(word, 16))
    end function low_digit

    elemental integer(int32) function high_digit(word)
        integer(int32), intent(in) :: word

        high_digit = shifta(word, 16)
    end function high_digit

    !> Half a unit in each column, and a little for the float32 rounding around it.
    elemental real(sp) function error_of(unit, columns)
        real(sp), intent(in) :: unit
        integer, intent(in) :: columns

        error_of = 0.52_sp * sqrt(real(columns, sp)) * unit
    end function error_of

    !> Gives up the copies whose error is a noticeable part of the distance to a row's runner-up.
    subroutine drop_coarse_rows(self, count, rows, error, distances)
        type(quantized_copy), intent(inout) :: self
        integer, intent(in) :: count
        integer(int64), intent(in) :: rows(count)
        real(sp), intent(in) :: error(count), distances(count)

        integer :: entry

        do entry = 1, merge(count, 0, self%kept)
            if (error(entry) <= coarsest_quantization * distances(entry)) cycle
            self%units(rows(entry)) = too_coarse
        end do
    end subroutine drop_coarse_rows
end module quantized_rows
