!> Screens some of a batch's rows against one group of centres, with either in the vector lanes.
module group_screening
    use batches, only: batch, most_rows, most_wanted
    use datasets, only: dataset
    use drifts, only: stored_lower
    use error_bounds, only: at_least, relative_error
    use finders, only: center_finder, integer_dots
    use integer_screening, only: screen_by_dots
    use kinds, only: int32, int64, lanes, sp
    use quantized_rows, only: load_panel
    use ranking, only: apply_joining_factors, insert_keys, merge_ranks, most_ranks, no_key, &
        rank_deeply, rank_each_lane, rank_each_point
    use screens, only: square_in
    use tiles, only: square_tiles, whole_tiles
    implicit none (type, external)
    private
    public :: screen_group

contains

    !> Takes the group into the queued rows' keys, and renews their bounds on it.
    subroutine screen_group(finder, self, data, group, count, queue)
        type(center_finder), intent(inout) :: finder
        type(batch), intent(inout) :: self
        type(dataset), intent(in) :: data
        integer, intent(in) :: group, count
        integer, intent(inout) :: queue(self%capacity)

        integer(int32) :: least(most_rows)  ! Each entry's smallest key in this group
        real(sp) :: errors(most_rows), stored(most_rows)
        integer :: entry, first_place, last_place

        associate (screen => finder%screen, bounds => finder%bounds)
            queue(count + 1:lanes * ((count + lanes - 1) / lanes)) = queue(count)
            first_place = (group - 1) * screen%span + 1
            last_place = min(group * screen%span, screen%centers)
            if (screen%rows_in_lanes) then
                call with_rows_in_lanes(finder, self, data, first_place, last_place, count, queue, &
                    self%key, least, errors)
            else
                call with_centers_in_lanes(finder, self, data, first_place, last_place, count, &
                    queue, least, errors)
            end if
            if (.not. self%request%with_bounds .or. bounds%slots_per_group > 1) return
            stored(:count) = stored_lower(at_least(screen%error, square_in(screen, least(:count)), &
                errors(:count)), bounds%drift(group))
            do entry = 1, count
                bounds%stored(group, self%row(queue(entry))) = stored(entry)
            end do
        end associate
    end subroutine screen_group

    subroutine with_rows_in_lanes(finder, self, data, first_place, last_place, count, queue, &
            batch_keys, least, errors)
        type(center_finder), intent(in) :: finder
        type(batch), intent(inout) :: self
        type(dataset), intent(in) :: data
        integer, intent(in) :: first_place, last_place, count, queue(self%capacity)
        integer(int32), intent(inout) :: batch_keys(most_rows, size(self%key, 2))
        integer(int32), intent(out) :: least(most_rows)
        real(sp), intent(out) :: errors(most_rows)

        integer(int32) :: keys(most_rows, most_ranks), in_lanes(lanes, most_wanted + 2)
        integer(int64) :: rows(lanes)
        real(sp) :: weights(lanes)
        integer :: first, last, places, depth

        depth = self%request%depth
        places = whole_tiles(last_place - first_place + 1)
        associate (screen => finder%screen, points => finder%screen%points(:, first_place:))
            do first = 1, count, lanes
                last = first + lanes - 1
                rows = self%row(queue(first:last))
                call load_panel(finder%quantized, data, screen, rows, self%points, &
                    errors(first:last))
                if (depth > most_ranks) then  ! Only in a query, which has one group
                    call rank_deeply(screen%columns, self%points, last_place, screen%points, &
                        screen%place_mask, depth, in_lanes)
                    batch_keys(first:last, most_ranks + 1:) = in_lanes(:, most_ranks + 1:depth)
                else if (self%request%by_joining) then
                    weights = self%weight(queue(first:last))
                    call rank_each_lane(screen%columns, self%points, places, points, &
                        first_place - 1, screen%place_mask, depth, in_lanes, weights, &
                        self%request%joining%shares(first_place:))
                else
                    call rank_each_lane(screen%columns, self%points, places, points, &
                        first_place - 1, screen%place_mask, depth, in_lanes)
                end if
                keys(first:last, :) = in_lanes(:, :most_ranks)
            end do
        end associate
        least(:count) = keys(:count, 1)
        if (finder%screen%groups == 1) then
            self%error(:count) = errors(:count)
            batch_keys(:count, :most_ranks) = keys(:count, :)
        else
            self%error(queue(:count)) = errors(:count)
            call merge_ranks(count, queue, keys, batch_keys)
        end if
    end subroutine with_rows_in_lanes

    subroutine with_centers_in_lanes(finder, self, data, first_place, last_place, count, queue, &
            least, errors)
        type(center_finder), intent(inout) :: finder
        type(batch), intent(inout) :: self
        type(dataset), intent(in) :: data
        integer, intent(in) :: first_place, last_place, count, queue(self%capacity)
        integer(int32), intent(out) :: least(most_rows)
        real(sp), intent(out) :: errors(most_rows)

        integer(int32) :: keys(most_rows, most_ranks)
        real(sp) :: squares(lanes, most_rows), weights(most_rows)
        integer :: place, entry, slots, slot

        least(:count) = no_key
        errors(:count) = self%error(queue(:count))
        if (self%request%by_joining) weights(:count) = self%weight(queue(:count))
        slots = merge(finder%bounds%slots_per_group, 1, self%request%with_bounds)
        associate (screen => finder%screen, bounds => finder%bounds)
            do place = first_place, last_place, lanes
                if (finder%method == integer_dots) then
                    call screen_by_dots(finder, self, data, place, count, queue, squares)
                else
                    call square_tiles(screen%columns, screen%panels(:, place / lanes + 1), &
                        self%points, whole_tiles(count), queue, squares)
                end if
                slot = place / lanes * slots + 1
                do entry = 1, merge(count, 0, slots > 1)
                    call store_panel(screen%error, squares(:, entry), errors(entry), slots, &
                        bounds%drift(slot:), bounds%stored(slot:, self%row(queue(entry))))
                end do
                if (self%request%by_joining) then
                    call apply_joining_factors(count, squares, &
                        self%request%joining%shares(place:), weights)
                end if
                if (finder%method == integer_dots) then
                    call rank_each_point(count, squares, place - 1, screen%place_mask, 1, keys(:, &
                        :1))
                    call insert_keys(count, queue, squares, place - 1, screen%place_mask, &
                        self%request%depth, keys, self%key)
                else
                    call rank_each_point(count, squares, place - 1, screen%place_mask, &
                        self%request%depth, keys)
                    call merge_ranks(count, queue, keys, self%key)
                end if
                least(:count) = min(least(:count), keys(:count, 1))
            end do
        end associate
    end subroutine with_centers_in_lanes

    !> Renews a row's bounds on the slots of a panel.
    pure subroutine store_panel(relative, squares, absolute, slots, drift, stored)
        type(relative_error), intent(in) :: relative
        integer, intent(in) :: slots
        real(sp), intent(in) :: squares(lanes), absolute, drift(slots)
        real(sp), intent(out) :: stored(slots)

        real(sp) :: least(lanes)
        integer :: slot

        least = squares
        if (slots <= 8) least(:8) = min(least(:8), least(9:))
        if (slots <= 4) least(:4) = min(least(:4), least(5:8))
        if (slots <= 2) least(:2) = min(least(:2), least(3:4))
        !$omp simd
        do slot = 1, slots
            stored(slot) = stored_lower(at_least(relative, least(slot), absolute), drift(slot))
        end do
    end subroutine store_panel
end module group_screening
