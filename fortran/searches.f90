!> Screens a batch of rows against the groups of centres that their bounds cannot rule out.
module searches
    use batches, only: batch, most_groups, most_rows
    use datasets, only: dataset
    use flags, only: flag, list_flagged, word
    use group_screening, only: screen_group
    use kinds, only: int32, sp
    use ranking, only: no_key
    use rivals, only: rival_bounds, rivals_within
    use screens, only: at_least, at_most, centers_in, far_away, screen, square_in
    use sketches, only: drop_coarse_sketches, fetch_rows, stage_rows
    implicit none (type, external)
    private
    public :: search

contains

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
            call fetch_rows(self%sketches, data, view, self%row(:self%count), self%points)
        end if

        if (held == 0 .or. view%groups == 1) then
            if (bounds%slots > view%groups * bounds%slots_per_group) then  ! Some are padding
                do member = 1, self%count
                    bounds%lower(:, self%row(member)) = far_away
                end do
            end if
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
                slots = ior(bits_of(self%held_group(member, 1)), &
                    bits_of(self%held_group(member, 2)))
                within(member) = iand(within(member), not(slots))  ! Those are done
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
