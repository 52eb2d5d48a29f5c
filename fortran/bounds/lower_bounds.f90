!> Lower bounds on each row's distances to all centres but the one or two that are excluded.
!>
!> A row has one bound for each slot. A slot is a group of nearby centres (Yinyang k-means, Ding
!> et al. 2015) or, when rows are very long or clusters small, a part of one, down to a single
!> centre (Elkan 2003).
module lower_bounds
    use arenas, only: arena, take
    use drifts, only: advanced, center_drift, stored_lower
    use error_bounds, only: far_away
    use flags, only: flag, word
    use kinds, only: int32, int64, lanes, sp
    use screens, only: float_screen
    use tuning, only: chosen, columns_for_fine_slots, columns_per_fine_slot, path_fine_slots, &
        rows_in_a_small_cluster
    implicit none (type, external)
    private
    public :: lay_out_bounds, start_bounds, follow_drift
    public :: least_bounds, slots_within, bound_on, exclude_centers, include_center

    integer, parameter, public :: slot_vector = 8  !< Several slots are padded to a multiple of this

    type, public :: slot_bounds
        integer :: slots = 0
        integer :: slots_per_group = 1  !< A power of 2. A group's places take them in turn
        real(sp), pointer, contiguous :: stored(:, :) => null()  !< By slot and row
        !> By slot: at least the total drift of each of its centres, step by step.
        real(sp), pointer, contiguous :: drift(:) => null()
        integer, pointer, contiguous :: slot_of(:) => null()
        real(sp), pointer, contiguous :: followed(:) => null()  !< By centre: drift allowed for
        real(sp), pointer, contiguous :: steps(:) => null()     !< Scratch, by slot
    end type slot_bounds

contains

    subroutine lay_out_bounds(self, memory, screen, rows, most_slots)
        type(slot_bounds), intent(out) :: self
        type(arena), intent(inout) :: memory
        type(float_screen), intent(in) :: screen
        integer(int64), intent(in) :: rows
        integer, intent(in) :: most_slots  !< A multiple of slot_vector

        integer :: useful

        useful = 0
        if (screen%columns >= columns_for_fine_slots) useful = screen%columns &
            / columns_per_fine_slot
        if (rows <= int(rows_in_a_small_cluster, int64) * screen%centers) useful = most_slots
        useful = min(chosen(path_fine_slots, useful), most_slots)
        if (screen%span == lanes .and. .not. screen%rows_in_lanes) then
            do while (self%slots_per_group < lanes .and. &
                2 * self%slots_per_group * screen%groups <= useful)
                self%slots_per_group = 2 * self%slots_per_group
            end do
        end if
        self%slots = screen%groups * self%slots_per_group
        if (self%slots > 1) self%slots = self%slots + modulo(-self%slots, slot_vector)
        call take(memory, self%stored, [integer(int64) :: self%slots, rows])
        call take(memory, self%drift, [integer(int64) :: self%slots])
        call take(memory, self%steps, [integer(int64) :: self%slots])
        call take(memory, self%slot_of, [integer(int64) :: screen%centers])
        call take(memory, self%followed, [integer(int64) :: screen%centers])
    end subroutine lay_out_bounds

    !> Leaves the bounds themselves to the first search of each row.
    subroutine start_bounds(self, screen)
        type(slot_bounds), intent(inout) :: self
        type(float_screen), intent(in) :: screen

        self%slot_of = (screen%place_of - 1) / screen%span * self%slots_per_group &
            + mod(screen%place_of - 1, self%slots_per_group) + 1
        self%drift = 0
        self%followed = 0
    end subroutine start_bounds

    !> Loosens each slot's bounds by the most that one of its centres has drifted since last time.
    subroutine follow_drift(self, drift)
        type(slot_bounds), intent(inout) :: self
        type(center_drift), intent(in) :: drift

        integer :: center

        self%steps = 0
        do center = 1, size(self%slot_of)
            associate (step => self%steps(self%slot_of(center)))
                step = max(step, drift%total(center) - self%followed(center))
            end associate
            self%followed(center) = drift%total(center)
        end do
        self%drift = advanced(self%drift, self%steps)
    end subroutine follow_drift

    !> With a row's weight and a slot's discount (see type joining_costs), a bound on distance
    !> becomes one on the root of the cost of joining, since 1 / sqrt(1 + q) >= 1 - q / 2.
    elemental real(sp) function discounted(stored, drift, discount, weight)
        real(sp), intent(in) :: stored, drift, discount, weight

        discounted = (stored - drift) * max(0.0_sp, 1 - weight * discount)
    end function discounted

    !> The least bound of each of several rows. Weight 0 gives plain distances.
    subroutine least_bounds(self, count, rows, weights, discounts, distances)
        type(slot_bounds), intent(in) :: self
        integer, intent(in) :: count
        integer(int64), intent(in) :: rows(count)
        real(sp), intent(in) :: weights(count), discounts(self%slots)
        real(sp), intent(out) :: distances(count)

        call find_least(self%slots, size(self%stored, 2, int64), self%stored, self%drift)
    contains
        subroutine find_least(slots, length, stored, drift)
            integer, intent(in) :: slots
            integer(int64), intent(in) :: length
            real(sp), intent(in) :: stored(slots, length), drift(slots)

            real(sp) :: least
            integer :: entry, slot

            ! With many slots, this pass serves to start the loads from memory.
            do entry = 1, count
                distances(entry) = discounted(stored(slots, rows(entry)), drift(slots), &
                    discounts(slots), weights(entry))
            end do
            if (slots == 1) return
            do entry = 1, count
                least = distances(entry)
                do slot = 1, slot_vector * (slots / slot_vector)
                    least = min(least, discounted(stored(slot, rows(entry)), drift(slot), &
                        discounts(slot), weights(entry)))
                end do
                distances(entry) = least
            end do
        end subroutine find_least
    end subroutine least_bounds

    !> Flags, in the bits of `within`, which of the word of slots after `skipped` may hold a centre
    !> within each row's radius, and lowers `beyond` to the least bound of the others.
    subroutine slots_within(self, count, rows, weights, discounts, radii, skipped, within, beyond)
        type(slot_bounds), intent(in) :: self
        integer, intent(in) :: count, skipped
        integer(int64), intent(in) :: rows(count)
        real(sp), intent(in) :: weights(count), discounts(self%slots), radii(count)
        integer(int32), intent(out) :: within(count)
        real(sp), intent(inout) :: beyond(count)

        call compare(self%slots, size(self%stored, 2, int64), self%stored, self%drift)
    contains
        subroutine compare(slots, length, stored, drift)
            integer, intent(in) :: slots
            integer(int64), intent(in) :: length
            real(sp), intent(in) :: stored(slots, length), drift(slots)

            integer :: entry, slot
            integer(int32), parameter :: bit(word) = [(shiftl(1_int32, slot - 1), slot=1, word)]
            integer(int32) :: bits
            real(sp) :: distance, least

            do entry = 1, count
                bits = 0
                least = far_away
                !GCC$ unroll 1
                do slot = 1, slot_vector * (min(word, slots - skipped) / slot_vector)
                    distance = discounted(stored(skipped + slot, rows(entry)), &
                        drift(skipped + slot), discounts(skipped + slot), weights(entry))
                    bits = ior(bits, iand(bit(slot), flag(distance <= radii(entry))))
                    least = min(least, distance + merge(far_away, 0.0_sp, distance <= radii(entry)))
                end do
                within(entry) = bits
                beyond(entry) = min(beyond(entry), least)
            end do
        end subroutine compare
    end subroutine slots_within

    !> On the distance from a row to the snapshot of a centre that is not excluded.
    pure real(sp) function bound_on(self, row, center)
        type(slot_bounds), intent(in) :: self
        integer(int64), intent(in) :: row
        integer, intent(in) :: center

        bound_on = self%stored(self%slot_of(center), row) - self%drift(self%slot_of(center))
    end function bound_on

    !> Stops counting one centre for each row, unless that is 0. No centre that is left in its slot
    !> is nearer than `others`.
    subroutine exclude_centers(self, count, rows, centers, others)
        type(slot_bounds), intent(inout) :: self
        integer, intent(in) :: count, centers(count)
        integer(int64), intent(in) :: rows(count)
        real(sp), intent(in) :: others(count)

        call raise(self%slots, size(self%stored, 2, int64), self%stored, self%drift, self%slot_of)
    contains
        subroutine raise(slots, length, stored, drift, slot_of)
            integer, intent(in) :: slots, slot_of(size(self%slot_of))
            integer(int64), intent(in) :: length
            real(sp), intent(inout) :: stored(slots, length)
            real(sp), intent(in) :: drift(slots)

            real(sp) :: least
            integer :: entry

            least = merge(far_away, 0.0_sp, self%slots_per_group == lanes)
            do entry = 1, count
                if (centers(entry) == 0) cycle
                associate (slot => slot_of(centers(entry)))
                    stored(slot, rows(entry)) = stored_lower(max(others(entry), least), drift(slot))
                end associate
            end do
        end subroutine raise
    end subroutine exclude_centers

    !> Counts a centre again, at an unknown distance.
    subroutine include_center(self, row, center)
        type(slot_bounds), intent(inout) :: self
        integer(int64), intent(in) :: row
        integer, intent(in) :: center

        self%stored(self%slot_of(center), row) = 0
    end subroutine include_center
end module lower_bounds
