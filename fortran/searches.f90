!> Screens a batch of rows against the groups of centres that their bounds cannot rule out.
module searches
    use arenas, only: arena, take
    use datasets, only: dataset, prefetch_rows
    use drifts, only: bank_lower, far_away
    use flags, only: flag, list_flagged, word
    use kinds, only: int32, int64, lanes, sp
    use omp_lib, only: omp_get_thread_num
    use ranking, only: apply_joining_factors, merge_ranks, most_points, most_ranks, no_key, &
        rank_each_lane, rank_each_point
    use rivals, only: rival_bounds, rivals_within
    use screens, only: at_least, at_most, centers_in, screen, square_in, stage_panel_of_rows
    use sketches, only: drop_coarse_sketches, row_sketches, stage_rows
    use tiles, only: square_tiles, whole_tiles
    implicit none (type, external)
    private
    public :: lay_out_scratch, open_batch, search

    integer, parameter, public :: most_groups = 256
    integer, parameter :: most_rows = most_points

    !> Memory for one batch on each thread.
    type, public :: search_scratch
        integer :: capacity  !< Rows in a batch: few enough to stay in cache
        real(sp), pointer, contiguous :: points(:, :) => null()
        integer, pointer, contiguous :: queues(:, :) => null()
        integer, pointer, contiguous :: candidates(:, :) => null()  !< A list of centres each
        type(row_sketches) :: sketches
    end type search_scratch

    type, public :: batch
        ! What the caller fills in
        integer :: count
        integer(int64) :: row(most_rows)
        integer :: held(most_rows, 2)  !< The centres that the row's bounds leave out
        real(sp) :: weight(most_rows)  !< Share of the heaviest, to rank by cost of joining; else 0
        ! What search finds
        integer :: center(most_rows, 2)            !< The best and second best
        real(sp) :: lower(most_rows, most_ranks)   !< No centre of this rank or after is nearer
        real(sp) :: upper(most_rows, 2)            !< The centre of this rank is no further
        real(sp) :: runner_up(most_rows)           !< Like the last `lower`, for the groups screened
        ! Working state
        integer(int32) :: key(most_rows, most_ranks)
        integer :: held_group(most_rows, 2)
        real(sp) :: blur(most_rows), unscreened(most_rows)
        integer :: capacity, depth
        logical :: joining
        type(row_sketches) :: sketches
        real(sp), pointer, contiguous :: points(:, :)
        integer, pointer, contiguous :: queues(:, :), candidates(:)
    end type batch

contains

    subroutine lay_out_scratch(self, memory, view, threads)
        type(search_scratch), intent(out) :: self
        type(arena), intent(inout) :: memory
        type(screen), intent(in) :: view
        integer, intent(in) :: threads

        integer(int64) :: staged

        self%capacity = lanes * max(1, min(most_rows, 2**16 / view%columns * 2) / lanes)
        staged = merge(lanes, self%capacity, view%rows_in_lanes)
        call take(memory, self%points, [integer(int64) :: view%columns, staged * threads])
        call take(memory, self%queues, [integer(int64) :: self%capacity, view%groups * threads])
        call take(memory, self%candidates, [integer(int64) :: view%places, threads])
    end subroutine lay_out_scratch

    !> An empty batch in the calling thread's share of the scratch.
    subroutine open_batch(self, scratch)
        type(batch), intent(out) :: self
        type(search_scratch), intent(in) :: scratch

        integer :: thread, staged, groups

        thread = omp_get_thread_num()
        staged = size(scratch%points, 2) / size(scratch%candidates, 2)
        groups = size(scratch%queues, 2) / size(scratch%candidates, 2)
        self%count = 0
        self%capacity = scratch%capacity
        self%sketches = scratch%sketches
        self%points => scratch%points(:, thread * staged + 1:(thread + 1) * staged)
        self%queues => scratch%queues(:, thread * groups + 1:(thread + 1) * groups)
        self%candidates => scratch%candidates(:, thread + 1)
    end subroutine open_batch

    !> Finds each row's `wanted` best centres, and renews its bounds on the groups that it screens.
    !> Those bounds then cover every centre; the caller releases those that the row holds.
    subroutine search(self, data, view, bounds, held, wanted, joining)
        type(batch), intent(inout) :: self
        type(dataset), intent(in) :: data
        type(screen), intent(in) :: view
        type(rival_bounds), intent(in) :: bounds
        integer, intent(in) :: held     !< Columns of self%held in use; 0 if rows have no bounds yet
        integer, intent(in) :: wanted   !< 1 or 2
        logical, intent(in) :: joining  !< Rank by the square root of the cost of joining

        integer :: queued(most_groups), group, member

        self%depth = wanted + 1
        self%joining = joining
        self%key(:self%count, :) = no_key
        self%unscreened(:self%count) = far_away
        if (.not. view%rows_in_lanes) then
            call stage_rows(self%sketches, data, view, self%count, self%row, self%points, self%blur)
        else
            call prefetch_rows(data, self%row(:self%count))
        end if

        if (held == 0 .or. view%groups == 1) then
            do member = 1, merge(self%count, 0, bounds%slots > view%groups * bounds%slots_per_group)
                bounds%lower(:, self%row(member)) = far_away
            end do
            call queue_all(self%count, self%queues)
            do group = 1, view%groups
                call screen_group(self, data, view, bounds, group, self%count, self%queues(:, 1))
            end do
        else
            ! The held centres' groups come first, since they shrink the radius the most.
            call queue_held_groups(self, view, bounds, held, queued, self%queues)
            call screen_queues()
            call queue_rival_groups(self, view, bounds, queued, self%queues)
            call screen_queues()
        end if
        call read_keys(self, view)
        call drop_coarse_sketches(self%sketches, self%count, self%row, self%blur, self%runner_up)
    contains
        subroutine screen_queues()
            do group = 1, view%groups
                if (queued(group) == 0) cycle
                call screen_group(self, data, view, bounds, group, queued(group), &
                    self%queues(:, group))
            end do
        end subroutine screen_queues
    end subroutine search

    pure function group_in(bounds, slot) result(group)
        type(rival_bounds), intent(in) :: bounds
        integer, intent(in) :: slot
        integer :: group

        group = shiftr(slot - 1, trailz(bounds%slots_per_group)) + 1
    end function group_in

    pure subroutine queue_all(count, queue)
        integer, intent(in) :: count
        integer, intent(out) :: queue(count)

        integer :: member

        do member = 1, count
            queue(member) = member
        end do
    end subroutine queue_all

    subroutine queue_held_groups(self, view, bounds, held, queued, queues)
        type(batch), intent(inout) :: self
        type(screen), intent(in) :: view
        type(rival_bounds), intent(in) :: bounds
        integer, intent(in) :: held
        integer, intent(out) :: queued(view%groups), queues(self%capacity, view%groups)

        integer :: member, group

        queued = 0
        do member = 1, self%count
            group = group_in(bounds, bounds%slot_of(self%held(member, 1)))
            self%held_group(member, :) = group
            queued(group) = queued(group) + 1
            queues(queued(group), group) = member
            if (held == 1) cycle
            group = group_in(bounds, bounds%slot_of(self%held(member, 2)))
            self%held_group(member, 2) = group
            ! Without a branch: if the group is the same, so is the entry.
            queued(group) = queued(group) + merge(1, 0, group /= self%held_group(member, 1))
            queues(queued(group), group) = member
        end do
    end subroutine queue_held_groups

    subroutine queue_rival_groups(self, view, bounds, queued, queues)
        type(batch), intent(inout) :: self
        type(screen), intent(in) :: view
        type(rival_bounds), intent(in) :: bounds
        integer, intent(out) :: queued(view%groups), queues(self%capacity, view%groups)

        real(sp) :: radii(most_rows)
        integer(int32) :: within(most_rows), flagged(most_rows), any_within, slots
        integer :: skipped, first_slot, group, member

        radii(:self%count) = at_most(view, square_in(view, self%key(:self%count, self%depth - 1)), &
            self%blur(:self%count))
        queued = 0
        do skipped = 0, bounds%slots - 1, word
            call rivals_within(bounds, self%count, self%row, self%weight, radii, skipped, within, &
                self%unscreened)
            any_within = 0
            do member = 1, self%count
                within(member) = iand(within(member), &
                    not(ior(bits_of(self%held_group(member, 1)), &
                    bits_of(self%held_group(member, 2)))))
                any_within = ior(any_within, within(member))
            end do
            do first_slot = skipped + 1, skipped + word, bounds%slots_per_group
                group = group_in(bounds, first_slot)
                slots = bits_of(group)
                if (iand(any_within, slots) == 0 .or. group > view%groups) cycle
                flagged(:self%count) = flag(iand(within(:self%count), slots) /= 0)
                call list_flagged(self%count, flagged, queues(:, group), queued(group))
            end do
        end do
    contains
        !> The bits of the present word that stand for a group's slots.
        pure function bits_of(group) result(bits)
            integer, intent(in) :: group
            integer(int32) :: bits

            associate (first => (group - 1) * bounds%slots_per_group - skipped)
                bits = iand(shiftl(maskr(bounds%slots_per_group), iand(first, word - 1)), &
                    merge(-1, 0, iand(first, -word) == 0))
            end associate
        end function bits_of
    end subroutine queue_rival_groups

    !> Screens the queued rows against one group, and renews their bounds on it.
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
        integer :: first, last

        do first = 1, count, lanes
            last = first + lanes - 1
            rows = self%row(queue(first:last))
            call stage_panel_of_rows(view, data, rows, self%points, blur(first:last))
            associate (places => whole_tiles(last_place - first_place + 1))
                if (self%joining) then
                    weights = self%weight(queue(first:last))
                    call rank_each_lane(view%columns, self%points, places, &
                        view%points(:, first_place:), &
                        first_place - 1, view%place_mask, in_lanes, weights, &
                        view%lightness(first_place:))
                else
                    call rank_each_lane(view%columns, self%points, places, &
                        view%points(:, first_place:), &
                        first_place - 1, view%place_mask, in_lanes)
                end if
            end associate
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
                call bank_panel(view, squares(:, entry), blur(entry), bounds%travel(place:), &
                    bounds%lower(place:, self%row(queue(entry))))
            end do
            if (self%joining) then
                call apply_joining_factors(count, squares, view%lightness(place:), weights)
            end if
            call rank_each_point(count, squares, place - 1, view%place_mask, self%depth, keys)
            least(:count) = min(least(:count), keys(:count, 1))
            call merge_ranks(count, queue, keys, self%key)
        end do
    end subroutine screen_centers_in_lanes

    pure subroutine bank_panel(view, squares, blur, travel, banked)
        type(screen), intent(in) :: view
        real(sp), intent(in) :: squares(lanes), blur, travel(lanes)
        real(sp), intent(out) :: banked(lanes)

        integer :: lane

        !$omp simd
        do lane = 1, lanes
            banked(lane) = bank_lower(at_least(view, squares(lane), blur), travel(lane))
        end do
    end subroutine bank_panel

    subroutine read_keys(self, view)
        type(batch), intent(inout) :: self
        type(screen), intent(in) :: view

        integer :: rank, member

        do rank = 1, self%depth - 1
            do member = 1, self%count
                associate (square => square_in(view, self%key(member, rank)))
                    self%lower(member, rank) = at_least(view, square, self%blur(member))
                    self%upper(member, rank) = at_most(view, square, self%blur(member))
                end associate
            end do
            call centers_in(view, self%count, self%key(:, rank), self%center(:, rank))
        end do
        do member = 1, self%count
            self%runner_up(member) = at_least(view, square_in(view, self%key(member, self%depth)), &
                self%blur(member))
            self%lower(member, self%depth) = min(self%runner_up(member), self%unscreened(member))
        end do
    end subroutine read_keys
end module searches
