!> Lower bounds on each row's distances to its rivals: all centres but the one or two it holds.
!>
!> A row has one bound for each slot. A slot is a group of nearby centres (Yinyang k-means, Ding
!> et al. 2015) or, when rows are very long or clusters small, a part of one, down to a single
!> centre (Elkan 2003).
module rivals
    use arenas, only: arena, take
    use drifts, only: advanced, bank_lower, drift, lay_out_drift, measure_drift, move_anchors, &
        start_drift
    use flags, only: flag, word
    use kinds, only: dp, int32, int64, lanes, sp
    use screens, only: far_away, screen, stage_lane
    implicit none (type, external)
    private
    public :: lay_out_rivals, start_rivals, follow_centers
    public :: nearest_rivals, rivals_within, rival_bound, release_centers, restore_center

    type, public :: rival_bounds
        integer :: slots = 0            !< With padding; 0 if no bounds are kept
        integer :: slots_per_group = 1  !< A power of 2. A group's places take them in turn
        real(sp), pointer, contiguous :: lower(:, :) => null()  !< Banked, by slot and row
        real(sp), pointer, contiguous :: travel(:) => null()    !< By slot
        !> By slot: half the greatest lightness (see type screen) of its clusters.
        real(sp), pointer, contiguous :: discount(:) => null()
        integer, pointer, contiguous :: slot_of(:) => null()
        !> The centres' drift from one look to the next. Across a whole quick-transfer stage, that
        !> is far less than the path of their anchors.
        type(drift) :: motion
        real(sp), pointer, contiguous :: followed(:) => null()  !< That path, at the last look
        real(sp), pointer, contiguous :: steps(:) => null()     !< Scratch, by slot
    end type rival_bounds

contains

    subroutine lay_out_rivals(self, memory, view, rows, most_slots)
        type(rival_bounds), intent(out) :: self
        type(arena), intent(inout) :: memory
        type(screen), intent(in) :: view
        integer(int64), intent(in) :: rows
        integer, intent(in) :: most_slots  !< A multiple of 8

        integer :: useful_slots

        useful_slots = merge(min(most_slots, view%columns / 3), 0, view%columns >= 512)
        ! A transfer moves a small cluster's centre far, which would spoil the bound of its group.
        if (rows <= 32_int64 * view%centers) useful_slots = most_slots
        if (view%span == lanes .and. .not. view%rows_in_lanes) then
            do while (self%slots_per_group < lanes .and. &
                2 * self%slots_per_group * view%groups <= useful_slots)
                self%slots_per_group = 2 * self%slots_per_group
            end do
        end if
        self%slots = view%groups * self%slots_per_group
        if (self%slots > 1) self%slots = 8 * ((self%slots + 7) / 8)
        call take(memory, self%lower, [integer(int64) :: self%slots, rows])
        call take(memory, self%travel, [integer(int64) :: self%slots])
        call take(memory, self%discount, [integer(int64) :: self%slots])
        call take(memory, self%steps, [integer(int64) :: self%slots])
        call take(memory, self%slot_of, [integer(int64) :: view%centers])
        call lay_out_drift(self%motion, memory, view%columns, view%centers)
        call take(memory, self%followed, [integer(int64) :: view%centers])
    end subroutine lay_out_rivals

    !> Leaves the bounds themselves to the first search of each row.
    subroutine start_rivals(self, view, centers)
        type(rival_bounds), intent(inout) :: self
        type(screen), intent(in) :: view
        real(dp), intent(in), contiguous :: centers(:, :)

        self%slot_of = (view%place_of - 1) / view%span * self%slots_per_group &
            + mod(view%place_of - 1, self%slots_per_group) + 1
        self%travel = 0
        self%discount = 0
        self%followed = 0
        call start_drift(self%motion, centers, view%scale)
    end subroutine start_rivals

    !> Brings the screen's panels and the slots' travel up to date with the anchors.
    subroutine follow_centers(self, view, motion)
        type(rival_bounds), intent(inout) :: self
        type(screen), intent(inout) :: view
        type(drift), intent(in) :: motion

        integer :: center

        self%steps = 0
        do center = 1, view%centers
            if (motion%travel(center) == self%followed(center)) cycle
            call measure_drift(self%motion, center, motion%anchors(:, center))
            associate (step => self%steps(self%slot_of(center)))
                step = max(step, self%motion%stray(center))
            end associate
            self%followed(center) = motion%travel(center)
            call stage_lane(view, center)
        end do
        self%travel = advanced(self%travel, self%steps)
        call move_anchors(self%motion, motion%anchors)
    end subroutine follow_centers

    !> A slot's bound. Given a row's weight, as a share of the heaviest, it bounds the square root
    !> of the cost of joining instead, since 1 / sqrt(1 + p) >= 1 - p / 2.
    elemental function discounted(banked, travel, discount, weight) result(distance)
        real(sp), intent(in) :: banked, travel, discount, weight
        real(sp) :: distance

        distance = (banked - travel) * max(0.0_sp, 1 - weight * discount)
    end function discounted

    !> The least bound of each of several rows. Weight 0 gives plain distances.
    subroutine nearest_rivals(self, count, rows, distances, weights)
        type(rival_bounds), intent(in) :: self
        integer, intent(in) :: count
        integer(int64), intent(in) :: rows(count)
        real(sp), intent(out) :: distances(count)
        real(sp), intent(in) :: weights(count)

        call find_least(self%slots, size(self%lower, 2, int64), self%lower, self%travel, &
            self%discount)
    contains
        subroutine find_least(slots, length, lower, travel, discount)
            integer, intent(in) :: slots
            integer(int64), intent(in) :: length
            real(sp), intent(in) :: lower(slots, length), travel(slots), discount(slots)

            real(sp) :: least
            integer :: entry, slot

            ! With many slots, this pass serves to start the loads from memory.
            do entry = 1, count
                distances(entry) = discounted(lower(slots, rows(entry)), travel(slots), &
                    discount(slots), weights(entry))
            end do
            if (slots == 1) return
            do entry = 1, count
                least = distances(entry)
                do slot = 1, 8 * (slots / 8)
                    least = min(least, discounted(lower(slot, rows(entry)), travel(slot), &
                        discount(slot), weights(entry)))
                end do
                distances(entry) = least
            end do
        end subroutine find_least
    end subroutine nearest_rivals

    !> Flags, in the bits of `within`, which of the word of slots after `skipped` may hold a rival
    !> within each row's radius, and lowers `beyond` to the least bound of the others.
    subroutine rivals_within(self, count, rows, weights, radii, skipped, within, beyond)
        type(rival_bounds), intent(in) :: self
        integer, intent(in) :: count, skipped
        integer(int64), intent(in) :: rows(count)
        real(sp), intent(in) :: weights(count), radii(count)
        integer(int32), intent(out) :: within(count)
        real(sp), intent(inout) :: beyond(count)

        call compare(self%slots, size(self%lower, 2, int64), self%lower, self%travel, self%discount)
    contains
        subroutine compare(slots, length, lower, travel, discount)
            integer, intent(in) :: slots
            integer(int64), intent(in) :: length
            real(sp), intent(in) :: lower(slots, length), travel(slots), discount(slots)

            integer :: entry, slot
            integer(int32), parameter :: bit(word) = [(shiftl(1_int32, slot - 1), slot=1, word)]
            integer(int32) :: bits
            real(sp) :: distance, least

            do entry = 1, count
                bits = 0
                least = far_away
                !GCC$ unroll 1
                do slot = 1, 8 * (min(word, slots - skipped) / 8)
                    distance = discounted(lower(skipped + slot, rows(entry)), &
                        travel(skipped + slot), discount(skipped + slot), weights(entry))
                    bits = ior(bits, iand(bit(slot), flag(distance <= radii(entry))))
                    least = min(least, distance + merge(far_away, 0.0_sp, distance <= radii(entry)))
                end do
                within(entry) = bits
                beyond(entry) = min(beyond(entry), least)
            end do
        end subroutine compare
    end subroutine rivals_within

    !> Lower bound on the distance from a row to a rival's anchor.
    pure function rival_bound(self, row, center) result(distance)
        type(rival_bounds), intent(in) :: self
        integer(int64), intent(in) :: row
        integer, intent(in) :: center
        real(sp) :: distance

        distance = self%lower(self%slot_of(center), row) - self%travel(self%slot_of(center))
    end function rival_bound

    !> Stops counting the centre that each row now holds, unless that is 0. No rival that is left
    !> in its slot is nearer than `others`.
    subroutine release_centers(self, count, rows, centers, others)
        type(rival_bounds), intent(in) :: self
        integer, intent(in) :: count, centers(count)
        integer(int64), intent(in) :: rows(count)
        real(sp), intent(in) :: others(count)

        call release(self%slots, size(self%lower, 2, int64), self%lower, self%travel, self%slot_of)
    contains
        subroutine release(slots, length, lower, travel, slot_of)
            integer, intent(in) :: slots, slot_of(size(self%slot_of))
            integer(int64), intent(in) :: length
            real(sp), intent(inout) :: lower(slots, length)
            real(sp), intent(in) :: travel(slots)

            real(sp) :: least
            integer :: entry

            least = merge(far_away, 0.0_sp, self%slots_per_group == lanes)
            do entry = 1, count
                if (centers(entry) == 0) cycle
                associate (slot => slot_of(centers(entry)))
                    lower(slot, rows(entry)) = bank_lower(max(others(entry), least), travel(slot))
                end associate
            end do
        end subroutine release
    end subroutine release_centers

    !> Counts a centre as a rival again, at an unknown distance.
    subroutine restore_center(self, row, center)
        type(rival_bounds), intent(in) :: self
        integer(int64), intent(in) :: row
        integer, intent(in) :: center

        self%lower(self%slot_of(center), row) = 0
    end subroutine restore_center
end module rivals
