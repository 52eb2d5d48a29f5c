!> All that it takes to find rows' nearest centres: a screen, each thread's batch and, in a fit, the
!> bounds and quantised rows that last from pass to pass.
module finders
    use, intrinsic :: iso_c_binding, only: c_f_pointer
    use arenas, only: arena, claim, take
    use batches, only: batch, most_rows, search_request
    use drifts, only: center_drift, lay_out_drift, start_drift, take_snapshot
    use integer_screens, only: integer_screen, lay_out_integer_screen, start_integer_screen
    use kinds, only: dp, int64, lanes
    use lower_bounds, only: follow_drift, lay_out_bounds, slot_bounds, slot_vector, start_bounds
    use quantized_rows, only: lay_out_quantized, quantized_bytes, quantized_copy
    use ranking, only: most_ranks
    use screens, only: convert_center, copy_to_panel, float_screen, lay_out_screen, start_screen
    use tuning, only: batch_values, chosen, columns_worth_quantizing, most_groups, path_quantize, &
        slots_before_quantizing
    implicit none (type, external)
    private
    public :: lay_out_for_fit, lay_out_for_query, start_finder, freeze_centers, update_bounds
    public :: open_batch

    !> The screens that can list candidates. A `direct` query measures every centre, with no finder.
    integer, parameter, public :: no_screen = 0, float32_screen = 1, int16_screen = 2, direct = 3

    type, public :: center_finder
        integer :: method, centers, threads
        type(float_screen) :: screen
        type(integer_screen) :: integers
        type(center_drift) :: drift
        type(slot_bounds) :: bounds
        type(quantized_copy) :: quantized
        type(batch), pointer, contiguous :: batches(:) => null()  !< By thread
    end type center_finder

contains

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
        if (may_copy .and. slots_beside_copy > 0 .and. chosen(path_quantize, &
            columns >= columns_worth_quantizing .and. slots_beside_copy &
            >= min(slots, (centers + lanes - 1) / lanes, slots_before_quantizing))) then
            slots = slots_beside_copy
            call lay_out_quantized(self%quantized, memory, rows, columns)
        end if
        call lay_out_screen(self%screen, memory, columns, centers, min(most_groups, slots))
        call lay_out_drift(self%drift, memory, columns, centers)
        call lay_out_bounds(self%bounds, memory, self%screen, rows, slots)
        call lay_out_batches(self, memory, float32_screen, most_ranks, threads)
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

        call lay_out_screen(self%screen, memory, merge(0, columns, method == no_screen), centers, 0)
        if (method == int16_screen) call lay_out_integer_screen(self%integers, memory, self%screen)
        call lay_out_batches(self, memory, method, depth, threads)
    end subroutine lay_out_for_query

    subroutine lay_out_batches(self, memory, method, depth, threads)
        type(center_finder), intent(inout) :: self
        type(arena), intent(inout) :: memory
        integer, intent(in) :: method, depth, threads

        type(batch), target :: unused
        type(batch), pointer :: room
        integer(int64) :: columns, places
        integer :: thread

        self%method = method
        self%centers = self%screen%centers
        self%threads = threads
        columns = self%screen%columns
        places = max(self%screen%places, self%integers%places)
        call c_f_pointer(claim(memory, storage_size(unused), [int(threads, int64)]), self%batches, &
            [threads])
        do thread = 1, threads
            room => unused
            if (memory%has_buffer) room => self%batches(thread)
            room%capacity = lanes * int(max(1_int64, &
                min(int(most_rows, int64), batch_values / max(1_int64, columns)) / lanes))
            if (method == int16_screen) room%capacity = lanes
            call take(memory, room%key, [integer(int64) :: most_rows, max(depth, most_ranks)])
            call take(memory, room%points, &
                [integer(int64) :: columns, merge(lanes, room%capacity, self%screen%rows_in_lanes)])
            call take(memory, room%queues, [integer(int64) :: room%capacity, self%screen%groups])
            call take(memory, room%candidates, [places])
            if (method /= int16_screen) cycle
            call take(memory, room%digits, [columns, int(lanes, int64)])
            call take(memory, room%dots, [places, int(lanes, int64)])
            call take(memory, room%sieve, [places])
            call take(memory, room%flagged, [places])
        end do
    end subroutine lay_out_batches

    subroutine start_finder(self, centers, value_range)
        type(center_finder), intent(inout) :: self
        real(dp), intent(in), contiguous :: centers(:, :)
        real(dp), intent(in) :: value_range  !< Most that rows differ in a column; 0 if unknown

        if (self%method == no_screen) return
        call start_screen(self%screen, centers, value_range)
        if (self%method == int16_screen) then
            call start_integer_screen(self%integers, self%screen, self%batches(1)%digits)
        end if
        if (self%bounds%slots == 0) return
        call start_drift(self%drift, centers, self%screen%scale)
        call start_bounds(self%bounds, self%screen)
    end subroutine start_finder

    !> Takes a snapshot of each centre that has moved, and puts it in the screen's points.
    subroutine freeze_centers(self, centers)
        type(center_finder), intent(inout) :: self
        real(dp), intent(in), contiguous :: centers(:, :)

        integer :: center

        do center = 1, self%centers
            if (self%drift%recent(center) == 0) cycle
            call take_snapshot(self%drift, center, centers(:, center))
            call convert_center(self%screen, centers(:, center), &
                self%screen%points(:, self%screen%place_of(center)))
        end do
    end subroutine freeze_centers

    !> Brings the screen's panels and the bounds up to date with the snapshots, before a search.
    subroutine update_bounds(self)
        type(center_finder), intent(inout) :: self

        integer :: center

        do center = 1, merge(0, self%centers, self%screen%rows_in_lanes)
            if (self%drift%total(center) == self%bounds%followed(center)) cycle
            call copy_to_panel(self%screen, center)
        end do
        call follow_drift(self%bounds, self%drift)
    end subroutine update_bounds

    !> A thread's batch, for the caller to fill with rows.
    function open_batch(self, thread, request) result(found)
        type(center_finder), intent(inout) :: self
        integer, intent(in) :: thread
        type(search_request), intent(in) :: request
        type(batch), pointer :: found

        found => self%batches(thread)
        found%request = request
    end function open_batch
end module finders
