!> Screens a batch of rows, against the groups of centres that bounds cannot rule out.
module searches
    use batches, only: batch, most_rows
    use datasets, only: dataset
    use error_bounds, only: at_least, at_most, far_away
    use finders, only: center_finder, integer_dots
    use flags, only: flag, list_flagged, word
    use group_screening, only: screen_group
    use integer_screening, only: load_batch_digits
    use kinds, only: int32, lanes, sp
    use lower_bounds, only: slot_bounds, slots_within
    use quantized_rows, only: drop_coarse_rows, fetch_rows, load_rows
    use ranking, only: no_key
    use screens, only: float_screen, place_in, square_in
    use tuning, only: most_groups
    implicit none (type, external)
    private
    public :: search

    !> As weights and discounts, these ask for plain distances.
    real(sp), parameter, public :: no_discounts(most_groups * lanes) = 0

contains

    !> Ranks each row's best centres, and renews its bounds on the groups that it screens. Those
    !> bounds then cover every centre, until the caller excludes some.
    subroutine search(finder, self, data)
        type(center_finder), intent(inout) :: finder
        type(batch), intent(inout) :: self
        type(dataset), intent(in) :: data

        integer :: queued(most_groups), group, member

        associate (screen => finder%screen, bounds => finder%bounds, request => self%request)
            if (screen%groups > 1 .or. .not. screen%rows_in_lanes) self%key(:self%count, :) = no_key
            self%unscreened(:self%count) = far_away
            call fetch_rows(finder%quantized, data, screen, self%row(:self%count), self%points)
            if (finder%method == integer_dots) then
                call load_batch_digits(finder, self, data)
            else if (.not. screen%rows_in_lanes) then
                call load_rows(finder%quantized, data, screen, self%count, self%row, self%points, &
                    self%error)
            end if

            if (request%exclusions == 0 .or. screen%groups == 1) then
                if (request%with_bounds .and. bounds%slots > screen%groups &
                    * bounds%slots_per_group) then
                    do member = 1, self%count
                        bounds%stored(:, self%row(member)) = far_away  ! Some slots are padding
                    end do
                end if
                call queue_all(self%count, self%queues)
                do group = 1, screen%groups
                    call screen_group(finder, self, data, group, self%count, self%queues(:, 1))
                end do
            else
                ! The excluded centres' groups come first, since they shrink the radius the most.
                call queue_first_groups(self, screen, bounds, queued, self%queues)
                call screen_queues()
                if (request%by_joining) then
                    call queue_other_groups(self, screen, bounds, self%weight, &
                        request%joining%discounts, queued, self%queues)
                else
                    call queue_other_groups(self, screen, bounds, no_discounts, no_discounts, &
                        queued, self%queues)
                end if
                call screen_queues()
            end if
            call read_keys(self, screen, request%wanted, self%key)
        end associate
        call drop_coarse_rows(finder%quantized, self%count, self%row, self%runner_up)
    contains
        subroutine screen_queues()
            do group = 1, finder%screen%groups
                if (queued(group) == 0) cycle
                call screen_group(finder, self, data, group, queued(group), self%queues(:, group))
            end do
        end subroutine screen_queues
    end subroutine search

    pure integer function group_in(bounds, slot)
        type(slot_bounds), intent(in) :: bounds
        integer, intent(in) :: slot

        group_in = shiftr(slot - 1, trailz(bounds%slots_per_group)) + 1
    end function group_in

    pure subroutine queue_all(count, queue)
        integer, intent(in) :: count
        integer, intent(out) :: queue(count)

        integer :: member

        do member = 1, count
            queue(member) = member
        end do
    end subroutine queue_all

    subroutine queue_first_groups(self, screen, bounds, queued, queues)
        type(batch), intent(inout) :: self
        type(float_screen), intent(in) :: screen
        type(slot_bounds), intent(in) :: bounds
        integer, intent(out) :: queued(screen%groups), queues(self%capacity, screen%groups)

        integer :: member, group

        queued = 0
        do member = 1, self%count
            group = group_in(bounds, bounds%slot_of(self%excluded(member, 1)))
            self%first_groups(member, :) = group
            queued(group) = queued(group) + 1
            queues(queued(group), group) = member
            if (self%request%exclusions == 1) cycle
            group = group_in(bounds, bounds%slot_of(self%excluded(member, 2)))
            self%first_groups(member, 2) = group
            ! Without a branch: if the group is the same, so is the entry.
            queued(group) = queued(group) + merge(1, 0, group /= self%first_groups(member, 1))
            queues(queued(group), group) = member
        end do
    end subroutine queue_first_groups

    subroutine queue_other_groups(self, screen, bounds, weights, discounts, queued, queues)
        type(batch), intent(inout) :: self
        type(float_screen), intent(in) :: screen
        type(slot_bounds), intent(in) :: bounds
        real(sp), intent(in) :: weights(self%count), discounts(bounds%slots)
        integer, intent(out) :: queued(screen%groups), queues(self%capacity, screen%groups)

        real(sp) :: radii(most_rows)
        integer(int32) :: within(most_rows), flagged(most_rows), any_within, slots
        integer :: skipped, first_slot, group, member

        call upper_bounds(screen, self%count, self%key(:, self%request%wanted), self%error, radii)
        queued = 0
        do skipped = 0, bounds%slots - 1, word
            call slots_within(bounds, self%count, self%row, weights, discounts, radii, skipped, &
                within, self%unscreened)
            any_within = 0
            do member = 1, self%count
                slots = ior(bits_of(self%first_groups(member, 1)), &
                    bits_of(self%first_groups(member, 2)))
                within(member) = iand(within(member), not(slots))  ! Those are done
                any_within = ior(any_within, within(member))
            end do
            do first_slot = skipped + 1, skipped + word, bounds%slots_per_group
                group = group_in(bounds, first_slot)
                slots = bits_of(group)
                if (iand(any_within, slots) == 0 .or. group > screen%groups) cycle
                flagged(:self%count) = flag(iand(within(:self%count), slots) /= 0)
                call list_flagged(self%count, flagged, queues(:, group), queued(group))
            end do
        end do
    contains
        !> The bits of the present word that stand for a group's slots.
        pure integer(int32) function bits_of(group)
            integer, intent(in) :: group

            associate (first => (group - 1) * bounds%slots_per_group - skipped)
                bits_of = iand(shiftl(maskr(bounds%slots_per_group), iand(first, word - 1)), &
                    merge(-1, 0, iand(first, -word) == 0))
            end associate
        end function bits_of
    end subroutine queue_other_groups

    subroutine read_keys(self, screen, wanted, keys)
        type(batch), intent(inout) :: self
        type(float_screen), intent(in) :: screen
        integer, intent(in) :: wanted
        integer(int32), intent(in) :: keys(most_rows, wanted + 1)

        integer :: rank, last, member

        last = min(wanted, 2)
        do rank = 1, last
            associate (key => merge(1, wanted, rank == 1))
                do member = 1, self%count
                    associate (square => square_in(screen, keys(member, key)))
                        self%lower(member, rank) = at_least(screen%error, square, &
                            self%error(member))
                        self%upper(member, rank) = at_most(screen%key_error, square, &
                            self%error(member))
                    end associate
                end do
                self%center(:self%count, rank) = place_in(screen, keys(:self%count, key))
                do member = 1, merge(self%count, 0, screen%groups > 1)  ! One group keeps its order
                    self%center(member, rank) = screen%center_at(self%center(member, rank))
                end do
            end associate
        end do
        do member = 1, self%count
            self%runner_up(member) = at_least(screen%error, &
                square_in(screen, keys(member, wanted + 1)), self%error(member))
            self%lower(member, last + 1) = min(self%runner_up(member), self%unscreened(member))
        end do
    end subroutine read_keys

    pure subroutine upper_bounds(screen, count, keys, errors, distances)
        type(float_screen), intent(in) :: screen
        integer, intent(in) :: count
        integer(int32), intent(in) :: keys(count)
        real(sp), intent(in) :: errors(count)
        real(sp), intent(out) :: distances(count)

        distances = at_most(screen%key_error, square_in(screen, keys), errors)
    end subroutine upper_bounds
end module searches
