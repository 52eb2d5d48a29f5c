!> Rows on their way to the screen, and 16-bit sketches of those that come back.
!>
!> Rows near a border are screened again and again, and fetching them from memory takes as long as
!> the distances do. A sketch is a quarter or half the size, and its error is just more blur.
module sketches
    use arenas, only: arena, take
    use datasets, only: dataset, prefetch_rows
    use kinds, only: int32, int64, lanes, sp
    use screens, only: far_away, screen, stage_panel_of_rows, stage_row
    implicit none (type, external)
    private
    public :: sketch_bytes, lay_out_sketches, keep_sketches, drop_coarse_sketches
    public :: fetch_rows, stage_rows, stage_panel

    real(sp), parameter :: not_made = 0, too_coarse = -1

    type, public :: row_sketches
        logical :: allowed = .false.  !< Whether there is memory for them
        logical :: kept = .false.
        !> A word has a digit from each half of the row, so one load serves two columns.
        integer(int32), pointer, contiguous :: words(:, :) => null()
        real(sp), pointer, contiguous :: units(:) => null()  !< What a digit is worth, by row
    end type row_sketches

contains

    pure integer(int64) function sketch_bytes(columns)
        integer, intent(in) :: columns

        sketch_bytes = 4_int64 * words_in(columns) + 4
    end function sketch_bytes

    pure integer function words_in(columns)
        integer, intent(in) :: columns

        words_in = columns - columns / 2
    end function words_in

    subroutine lay_out_sketches(self, memory, rows, columns)
        type(row_sketches), intent(out) :: self
        type(arena), intent(inout) :: memory
        integer(int64), intent(in) :: rows
        integer, intent(in) :: columns

        self%allowed = .true.
        call take(memory, self%words, [int(words_in(columns), int64), rows])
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

    !> Starts rows, or their sketches, on their way from memory, and makes any that are missing.
    subroutine fetch_rows(self, data, view, rows, point)
        type(row_sketches), intent(in) :: self
        type(dataset), intent(in) :: data
        type(screen), intent(in) :: view
        integer(int64), intent(in), contiguous :: rows(:)
        real(sp), intent(out) :: point(data%columns)  !< Scratch

        if (self%kept) then
            call fetch_sketches(words_in(data%columns), self%words, self%units)
        else
            call prefetch_rows(data, rows)
        end if
    contains
        subroutine fetch_sketches(length, words, units)
            integer, intent(in) :: length
            integer(int32), intent(inout) :: words(length, data%rows)
            real(sp), intent(inout) :: units(data%rows)

            integer(int32), volatile :: sink
            real(sp) :: blur
            integer :: entry, word

            ! As in prefetch_rows
            do entry = 1, merge(size(rows), 0, rows(size(rows)) - rows(1) >= 2 * size(rows))
                do word = 1, min(length + 15, 128), 16
                    sink = words(min(word, length), rows(entry))
                end do
            end do
            do entry = 1, size(rows)
                if (units(rows(entry)) /= not_made) cycle
                call stage_row(view, data, rows(entry), point, blur)
                units(rows(entry)) = too_coarse
                if (blur >= far_away) cycle
                call sketch(data%columns, point, words(:, rows(entry)), units(rows(entry)))
            end do
        end subroutine fetch_sketches
    end subroutine fetch_rows

    !> Converts rows for the screen, from their sketches if they have any.
    subroutine stage_rows(self, data, view, count, rows, points, blur)
        type(row_sketches), intent(in) :: self
        type(dataset), intent(in) :: data
        type(screen), intent(in) :: view
        integer, intent(in) :: count
        integer(int64), intent(in) :: rows(count)
        real(sp), intent(out) :: points(data%columns, count), blur(count)

        real(sp) :: unit
        integer :: entry

        call fetch_rows(self, data, view, rows, points)
        unit = not_made
        do entry = 1, count
            if (self%kept) unit = self%units(rows(entry))
            if (unit > 0) then
                call unpack_row(data%columns, self%words(:, rows(entry)), points(:, entry))
                blur(entry) = blur_of(unit, data%columns)
            else
                call stage_row(view, data, rows(entry), points(:, entry), blur(entry))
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
    end subroutine stage_rows

    !> Likewise for fetched rows, into the lanes of a panel.
    pure subroutine stage_panel(self, data, view, rows, panel, blur)
        type(row_sketches), intent(in) :: self
        type(dataset), intent(in) :: data
        type(screen), intent(in) :: view
        integer(int64), intent(in) :: rows(lanes)
        real(sp), intent(out) :: panel(lanes, data%columns), blur(lanes)

        real(sp) :: units(lanes)

        if (.not. self%kept) then
            call stage_panel_of_rows(view, data, rows, panel, blur)
            return
        end if
        units = self%units(rows)
        if (minval(units) > 0) then
            call unpack_rows(data%columns, words_in(data%columns), self%words, panel)
            blur = 0
        else
            call stage_panel_of_rows(view, data, rows, panel, blur)
        end if
        ! A row must have the same blur in every panel of a search, whoever shares it.
        blur = max(blur, blur_of(units, data%columns))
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
    end subroutine stage_panel

    pure subroutine sketch(columns, point, words, unit)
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
    end subroutine sketch

    elemental integer(int32) function low_digit(word)
        integer(int32), intent(in) :: word

        low_digit = high_digit(shiftl(word, 16))
    end function low_digit

    elemental integer(int32) function high_digit(word)
        integer(int32), intent(in) :: word

        high_digit = shifta(word, 16)
    end function high_digit

    !> Half a unit in each column, and a little for the float32 rounding around it.
    elemental real(sp) function blur_of(unit, columns)
        real(sp), intent(in) :: unit
        integer, intent(in) :: columns

        blur_of = 0.52_sp * sqrt(real(columns, sp)) * unit
    end function blur_of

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
