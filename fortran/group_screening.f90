!> Screens some of a batch's rows against one group of centres, with either in the vector lanes.
module group_screening
    use batches, only: batch, most_rows
    use datasets, only: dataset
    use drifts, only: bank_lower
    use kinds, only: int32, int64, lanes, sp
    use ranking, only: apply_joining_factors, merge_ranks, most_ranks, no_key, rank_each_lane, &
        rank_each_point
    use rivals, only: rival_bounds
    use screens, only: at_least, screen, square_in
    use sketches, only: stage_panel
    use tiles, only: square_tiles, whole_tiles
    implicit none (type, external)
    private
    public :: screen_group

contains

    !> Takes the group into the queued rows' keys, and renews their bounds on it.
    subroutine screen_group(self, data, view, bounds, group, count, queue)
        type(batch), intent(inout) :: self
        type(dataset), intent(in) :: data
        type(screen), intent(in) :: view
        type(rival_bounds), intent(in) :: bounds
        integer, intent(in) :: group, count
        integer, intent(inout) :: queue(self%capacity)

        integer(int32) :: least(most_rows)
        real(sp) :: blur(most_rows), banked(most_rows)
        integer :: entry, first_place, last_place

        queue(count + 1:lanes * ((count + lanes - 1) / lanes)) = queue(count)
        first_place = (group - 1) * view%span + 1
        last_place = min(group * view%span, view%centers)
        if (view%rows_in_lanes) then
            call screen_rows_in_lanes(self, data, view, first_place, last_place, count, queue, &
                least, blur)
        else
            call screen_centers_in_lanes(self, view, bounds, first_place, last_place, count, &
                queue, least, blur)
        end if
        if (bounds%slots == 0 .or. bounds%slots_per_group > 1) return
        do entry = 1, count
            banked(entry) = bank_lower(at_least(view, square_in(view, least(entry)), blur(entry)), &
                bounds%travel(group))
        end do
        do entry = 1, count
            bounds%lower(group, self%row(queue(entry))) = banked(entry)
        end do
    end subroutine screen_group

    subroutine screen_rows_in_lanes(self, data, view, first_place, last_place, count, queue, &
            least, blur)
        type(batch), intent(inout) :: self
        type(dataset), intent(in) :: data
        type(screen), intent(in) :: view
        integer, intent(in) :: first_place, last_place, count, queue(self%capacity)
        integer(int32), intent(out) :: least(most_rows)  !< Each entry's smallest key here
        real(sp), intent(out) :: blur(most_rows)

        integer(int32) :: keys(most_rows, most_ranks), in_lanes(lanes, most_ranks)
        integer(int64) :: rows(lanes)
        real(sp) :: weights(lanes)
        integer :: first, last, place, places

        place = first_place
        places = whole_tiles(last_place - first_place + 1)
        do first = 1, count, lanes
            last = first + lanes - 1
            rows = self%row(queue(first:last))
            call stage_panel(self%sketches, data, view, rows, self%points, blur(first:last))
            if (self%joining) then
                weights = self%weight(queue(first:last))
                call rank_each_lane(view%columns, self%points, places, view%points(:, place:), &
                    place - 1, view%place_mask, self%depth, in_lanes, weights, &
                    view%lightness(place:))
            else
                call rank_each_lane(view%columns, self%points, places, view%points(:, place:), &
                    place - 1, view%place_mask, self%depth, in_lanes)
            end if
            keys(first:last, :) = in_lanes
        end do
        least(:count) = keys(:count, 1)
        if (view%groups == 1) then
            self%blur(:count) = blur(:count)
            self%key(:count, :) = keys(:count, :)
        else
            self%blur(queue(:count)) = blur(:count)
            call merge_ranks(count, queue, keys, self%key)
        end if
    end subroutine screen_rows_in_lanes

    subroutine screen_centers_in_lanes(self, view, bounds, first_place, last_place, count, queue, &
            least, blur)
        type(batch), intent(inout) :: self
        type(screen), intent(in) :: view
        type(rival_bounds), intent(in) :: bounds
        integer, intent(in) :: first_place, last_place, count, queue(self%capacity)
        integer(int32), intent(out) :: least(most_rows)  !< Each entry's smallest key here
        real(sp), intent(out) :: blur(most_rows)

        integer(int32) :: keys(most_rows, most_ranks)
        real(sp) :: squares(lanes, most_rows), weights(most_rows)
        integer :: place, entry

        least(:count) = no_key
        blur(:count) = self%blur(queue(:count))
        if (self%joining) weights(:count) = self%weight(queue(:count))
        do place = first_place, last_place, lanes
            call square_tiles(view%columns, view%panels(:, place / lanes + 1), self%points, &
                whole_tiles(count), queue, squares)
            do entry = 1, merge(count, 0, bounds%slots_per_group > 1)
                associate (slot => place / lanes * bounds%slots_per_group + 1)
                    call bank_panel(view, squares(:, entry), blur(entry), bounds%slots_per_group, &
                        bounds%travel(slot:), bounds%lower(slot:, self%row(queue(entry))))
                end associate
            end do
            if (self%joining) then
                call apply_joining_factors(count, squares, view%lightness(place:), weights)
            end if
            call rank_each_point(count, squares, place - 1, view%place_mask, self%depth, keys)
            least(:count) = min(least(:count), keys(:count, 1))
            call merge_ranks(count, queue, keys, self%key)
        end do
    end subroutine screen_centers_in_lanes

    pure subroutine bank_panel(view, squares, blur, slots, travel, banked)
        type(screen), intent(in) :: view
        integer, intent(in) :: slots
        real(sp), intent(in) :: squares(lanes), blur, travel(slots)
        real(sp), intent(out) :: banked(slots)

        real(sp) :: least(lanes)
        integer :: slot

        least = squares
        if (slots <= 8) least(:8) = min(least(:8), least(9:))
        if (slots <= 4) least(:4) = min(least(:4), least(5:8))
        if (slots <= 2) least(:2) = min(least(:2), least(3:4))
        !$omp simd
        do slot = 1, slots
            banked(slot) = bank_lower(at_least(view, least(slot), blur), travel(slot))
        end do
    end subroutine bank_panel
end module group_screening
