!> All that it takes to find rows' nearest centres: a screen, each thread's batch and, in a fit, the
!> bounds and quantised rows that last from pass to pass.
module finders
    use, intrinsic :: iso_c_binding, only: c_f_pointer
    use arenas, only: arena, claim, take
    use batches, only: batch, most_rows, search_request
    use drifts, only: center_drift, lay_out_drift, settle_drift, start_drift
    use integer_screens, only: integer_screen, lay_out_integer_screen, round_center, &
        start_integer_screen
    use kinds, only: dp, has_vnni, int64, lanes
    use lower_bounds, only: follow_drift, lay_out_bounds, slot_bounds, slot_vector, start_bounds
    use quantization, only: most_quantized_columns, padded_width
    use quantized_rows, only: keep_after, lay_out_quantized, quantized_bytes, quantized_copy
    use ranking, only: most_ranks
    use screens, only: convert_center, copy_to_panel, float_screen, lay_out_screen, start_screen
    use tuning, only: batch_values, chosen, centers_for_8_bits, centers_for_deep_ranks, &
        columns_worth_quantizing, deep_ranks, integer_columns, most_groups, passes_with_8_bits, &
        path_bits, path_quantize, spare_ranks, slots_before_quantizing
    implicit none (type, external)
    private
    public :: lay_out_for_fit, lay_out_for_query, start_finder, freeze_centers, update_bounds
    public :: open_batch, count_pass, screen_for

    !> The screens that can list candidates. A `direct` query measures every centre, with no finder.
    integer, parameter, public :: no_screen = 0, float32_screen = 1, integer_dots = 2, direct = 3

    type, public :: center_finder
        integer :: method, centers, threads
        integer :: passes = 0
        integer :: spare_ranks = 0  !< Kept beyond a request's depth, to settle close calls cheaply
        type(float_screen) :: screen
        type(integer_screen) :: integers
        type(center_drift) :: drift
        type(slot_bounds) :: bounds
        type(quantized_copy) :: quantized
        type(batch), pointer, contiguous :: batches(:) => null()  !< By thread
    end type center_finder

contains

    !> The better of the two screens for a shape, unless the rows are too long for integers.
    pure integer function screen_for(columns) result(method)
        integer, intent(in) :: columns

        method = merge(integer_dots, float32_screen, chosen(path_bits, columns >= integer_columns) &
            .and. columns <= most_quantized_columns)
    end function screen_for

    subroutine lay_out_for_fit(self, memory, rows, columns, centers, spare_bytes, may_copy, threads)
        type(center_finder), intent(out) :: self
        type(arena), intent(inout) :: memory
        integer(int64), intent(in) :: rows
        integer, intent(in) :: columns, centers, threads
        integer(int64), intent(in) :: spare_bytes  !< For each row's bounds and copy; at least 32
        logical, intent(in) :: may_copy

        integer :: slots, slots_beside_copy

        slots = slots_in(spare_bytes)
        slots_beside_copy = slots_in(spare_bytes - quantized_bytes(columns))
        if (may_copy .and. slots_beside_copy > 0 .and. columns <= most_quantized_columns &
                .and. chosen(path_quantize, columns >= columns_worth_quantizing &
                .and. slots_beside_copy >= min(slots, (centers + lanes - 1) / lanes, &
                slots_before_quantizing))) then
            slots = slots_beside_copy
            call lay_out_quantized(self%quantized, memory, rows, columns)
        end if
        call lay_out_screens(self, memory, screen_for(columns), columns, centers, min(most_groups, &
            slots))
        call lay_out_drift(self%drift, memory, centers)
        call lay_out_bounds(self%bounds, memory, self%screen, rows, slots)
        call lay_out_batches(self, memory, most_ranks, threads)
    contains
        pure integer function slots_in(bytes)
            integer(int64), intent(in) :: bytes

            slots_in = int(min(bytes / 4, int(most_groups * lanes, int64))) / slot_vector &
                * slot_vector
        end function slots_in
    end subroutine lay_out_for_fit

    subroutine lay_out_for_query(self, memory, method, columns, centers, depth, threads)
        type(center_finder), intent(out) :: self
        type(arena), intent(inout) :: memory
        integer, intent(in) :: method, columns, centers, depth, threads

        call lay_out_screens(self, memory, method, merge(0, columns, method == no_screen), &
            centers, 0)
        call lay_out_batches(self, memory, depth, threads)
    end subroutine lay_out_for_query

    subroutine lay_out_screens(self, memory, method, columns, centers, most_groups)
        type(center_finder), intent(inout) :: self
        type(arena), intent(inout) :: memory
        integer, intent(in) :: method, columns, centers, most_groups

        self%method = method
        self%centers = centers
        call lay_out_screen(self%screen, memory, columns, centers, most_groups, &
            has_panels=method /= integer_dots)
        if (method /= integer_dots) return
        call lay_out_integer_screen(self%integers, memory, self%screen, merge(8, 16, &
            chosen(path_bits, merge(8, 16, has_vnni .and. centers >= centers_for_8_bits)) == 8))
        self%screen%key_error%above = self%screen%error%above * (1 + self%integers%tolerance)
        self%spare_ranks = merge(deep_ranks, spare_ranks, centers >= centers_for_deep_ranks)
    end subroutine lay_out_screens

    subroutine lay_out_batches(self, memory, depth, threads)
        type(center_finder), intent(inout) :: self
        type(arena), intent(inout) :: memory
        integer, intent(in) :: depth, threads

        type(batch), target :: unused
        type(batch), pointer :: room
        integer(int64) :: columns
        integer :: thread

        self%threads = threads
        columns = self%screen%columns
        call c_f_pointer(claim(memory, storage_size(unused), [int(threads, int64)]), self%batches, &
            [threads])
        do thread = 1, threads
            room => unused
            if (memory%has_buffer) room => self%batches(thread)
            room%capacity = lanes * int(max(1_int64, &
                min(int(most_rows, int64), batch_values / max(1_int64, columns)) / lanes))
            call take(memory, room%key, [integer(int64) :: most_rows, max(depth, most_ranks) &
                + self%spare_ranks])
            call take(memory, room%points, &
                [integer(int64) :: columns, merge(lanes, room%capacity, self%screen%rows_in_lanes)])
            call take(memory, room%queues, [integer(int64) :: room%capacity, self%screen%groups])
            call take(memory, room%candidates, [integer(int64) :: self%centers])
            if (self%method /= integer_dots) cycle
            call take(memory, room%digits, [integer(int64) :: padded_width(int(columns), 16), &
                room%capacity])
            call take(memory, room%bytes, [integer(int64) :: padded_width(int(columns), 8), &
                merge(room%capacity, 0, self%integers%bits == 8)])
        end do
    end subroutine lay_out_batches

    subroutine start_finder(self, centers, value_range)
        type(center_finder), intent(inout) :: self
        real(dp), intent(in), contiguous :: centers(:, :)
        real(dp), intent(in) :: value_range  !< Most that rows differ in a column; 0 if unknown

        if (self%method == no_screen) return
        call start_screen(self%screen, centers, value_range)
        if (self%method == integer_dots) call start_integer_screen(self%integers, self%screen)
        if (self%bounds%slots == 0) return
        call start_drift(self%drift, self%screen)
        call start_bounds(self%bounds, self%screen)
    end subroutine start_finder

    !> Takes a snapshot of each centre that has moved: it becomes the screen's point.
    subroutine freeze_centers(self, centers)
        type(center_finder), intent(inout) :: self
        real(dp), intent(in), contiguous :: centers(:, :)

        integer :: center

        do center = 1, self%centers
            if (self%drift%recent(center) == 0) cycle
            call settle_drift(self%drift, center)
            call convert_center(self%screen, centers(:, center), &
                self%screen%points(:, self%screen%place_of(center)))
        end do
    end subroutine freeze_centers

    !> Brings the panels or digits, and the bounds, up to date with the snapshots, before a search.
    subroutine update_bounds(self)
        type(center_finder), intent(inout) :: self

        integer :: center

        do center = 1, merge(0, self%centers, self%screen%rows_in_lanes)
            if (self%drift%total(center) == self%bounds%followed(center)) cycle
            if (self%method == integer_dots) then
                call round_center(self%integers, self%screen, self%screen%place_of(center))
            else
                call copy_to_panel(self%screen, center)
            end if
        end do
        call follow_drift(self%bounds, self%drift)
    end subroutine update_bounds

    !> Later passes screen few centres a row, so they gain more from kept rows than from 8 bits.
    subroutine count_pass(self)
        type(center_finder), intent(inout) :: self

        self%passes = self%passes + 1
        if (self%integers%bits == 8) then
            if (self%passes < passes_with_8_bits) return
            self%integers%bits = 16
            call start_integer_screen(self%integers, self%screen)
        end if
        call keep_after(self%quantized, self%passes)
    end subroutine count_pass

    !> A thread's batch, for the caller to fill with rows.
    function open_batch(self, thread, request) result(found)
        type(center_finder), intent(inout) :: self
        integer, intent(in) :: thread
        type(search_request), intent(in) :: request
        type(batch), pointer :: found

        found => self%batches(thread)
        found%request = request
        if (.not. request%by_joining) found%request%depth = request%depth + self%spare_ranks
    end function open_batch
end module finders
