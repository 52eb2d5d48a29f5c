!> The serial half of the optimal-transfer lookahead: whether a row's target still stands once
!> transfers have moved the centres and changed the clusters' masses, and what to try if not.
module targets
    use blocks, only: greatest_share
    use datasets, only: dataset, weight_of
    use drifts, only: slack
    use error_bounds, only: far_away, trusted_radius
    use finders, only: center_finder, update_bounds
    use flags, only: flag, list_flagged
    use kinds, only: dp, int32, int64, lanes, sp
    use lower_bounds, only: bound_on, include_center
    use partitions, only: partition
    use transfer_states, only: row_block, transfer_state
    use tuning, only: allowed_shrinkage, bound_test_cost, most_groups
    implicit none (type, external)
    private
    public :: freeze_factors, note_mass, target_stands, list_contenders, drop_target
    public :: adopt_targets

    real(dp), parameter :: underflow_margin = 1.0e-250_dp

contains

    !> Fixes, for a block's lookahead, the factors in the cost of joining each cluster.
    subroutine freeze_factors(self, clusters, finder)
        type(transfer_state), intent(inout) :: self
        type(partition), intent(in) :: clusters
        type(center_finder), intent(inout) :: finder

        real(sp) :: share
        integer :: cluster

        call update_bounds(finder)
        self%block%shrinkage = 1 - slack
        self%joining%discounts = 0
        do cluster = 1, clusters%count
            share = real(min(self%heaviest / clusters%masses(cluster), greatest_share), sp)
            if (share == real(greatest_share, sp)) call shrink_to(self%block, 0.0_sp)
            self%joining%shares(finder%screen%place_of(cluster)) = share
            associate (discount => self%joining%discounts(finder%bounds%slot_of(cluster)))
                discount = max(discount, share * (0.5_sp + slack))
            end associate
        end do
    end subroutine freeze_factors

    !> Allows for a cluster that may have become lighter, and so cheaper to join, since the freeze.
    subroutine note_mass(self, clusters, finder, cluster)
        type(transfer_state), intent(inout) :: self
        type(partition), intent(in) :: clusters
        type(center_finder), intent(in) :: finder
        integer, intent(in) :: cluster

        associate (frozen => self%joining%shares(finder%screen%place_of(cluster)))
            call shrink_to(self%block, (1 - slack) &
                * real((1 + frozen) / (1 + self%heaviest / clusters%masses(cluster)), sp))
        end associate
    end subroutine note_mass

    subroutine shrink_to(block, ratio)
        type(row_block), intent(inout) :: block
        real(sp), intent(in) :: ratio

        block%shrinkage = min(block%shrinkage, ratio)
        if (ratio < allowed_shrinkage) block%used_up = far_away
    end subroutine shrink_to

    !> Whether the row's target is still, beyond doubt, the cheapest cluster for it to join.
    pure logical function target_stands(self, clusters, finder, data, row, target)
        type(transfer_state), intent(in) :: self
        type(partition), intent(in) :: clusters
        type(center_finder), intent(in) :: finder
        type(dataset), intent(in) :: data
        integer(int64), intent(in) :: row
        integer, intent(in) :: target

        real(dp) :: weight, to_target, limit
        real(sp) :: to_others
        integer :: entry

        to_target = self%to_second(row) + finder%drift%total(target) + finder%drift%recent(target)
        weight = weight_of(data, row)
        limit = to_target**2
        ! On the sphere, this factor is only a lower bound.
        if (.not. data%spherical) limit = limit * clusters%masses(target) &
            / (clusters%masses(target) + weight)
        limit = limit * (1 + slack) + tiny(1.0_sp)
        to_others = self%block%to_others(row - self%block%first + 1) * self%block%shrinkage
        target_stands = to_target < trusted_radius .and. real(max(0.0_sp, to_others), dp)**2 > limit
        if (real(max(0.0_sp, to_others - self%block%longest_drift), dp)**2 > limit) return
        ! Only a cluster that has changed since the freeze can have come nearer.
        do entry = 1, merge(self%block%changes, 0, target_stands)
            associate (cluster => self%block%changed(entry))
                if (cluster == target .or. cluster == clusters%labels(row)) cycle
                target_stands = .not. may_contend(bound_on(finder%bounds, row, cluster), &
                    to_others, &
                    finder%drift%recent(cluster), clusters%masses(cluster), weight, limit)
            end associate
            if (.not. target_stands) return
        end do
    end function target_stands

    !> Whether joining a cluster may cost no more than `limit`, given bounds from the freeze on the
    !> distance to it and on the root of that cost.
    elemental logical function may_contend(distance, root_cost, drift, mass, weight, limit)
        real(sp), intent(in) :: distance, root_cost, drift
        real(dp), intent(in) :: mass, weight, limit

        may_contend = max(real(max(0.0_sp, distance - drift), dp)**2 * mass - limit * (mass &
            + weight) - underflow_margin, real(max(0.0_sp, root_cost - drift), dp)**2 - limit) <= 0
    end function may_contend

    !> Lists, in rising order, the target and every cluster that may be as cheap to join as `cost`.
    subroutine list_contenders(block, clusters, finder, row, weight, cost, contenders, count)
        type(row_block), intent(inout) :: block
        type(partition), intent(in) :: clusters
        type(center_finder), intent(in) :: finder
        integer(int64), intent(in) :: row
        real(dp), intent(in) :: weight, cost
        integer, intent(out) :: contenders(clusters%count + 1), count

        integer, parameter :: stride = 1024
        integer(int32) :: flagged(stride)
        real(dp) :: limit
        integer :: done, length, listed, target

        limit = cost * finder%screen%scale * finder%screen%scale * (1 + slack) + tiny(1.0_sp)
        target = block%targets(row - block%first + 1)
        count = 0
        do done = 0, clusters%count - 1, stride
            length = min(stride, clusters%count - done)
            call sift(finder%bounds%stored(:, row), finder%bounds%drift, &
                finder%bounds%slot_of(done + 1:), finder%drift%recent(done + 1:), &
                clusters%masses(done + 1:))
            if (target > done .and. target <= done + length) flagged(target - done) = flag(.true.)
            call list_flagged(length, flagged, contenders(count + 1:), listed)
            contenders(count + 1:count + listed) = contenders(count + 1:count + listed) + done
            count = count + listed
        end do
        block%wasted = block%wasted + bound_test_cost * clusters%count &
            + count * size(clusters%centers, 1, int64)
    contains
        subroutine sift(stored, drift, slot_of, recent, masses)
            real(sp), intent(in) :: stored(finder%bounds%slots), drift(finder%bounds%slots)
            integer, intent(in) :: slot_of(length)
            real(sp), intent(in) :: recent(length)
            real(dp), intent(in) :: masses(length)

            real(sp) :: bound(most_groups * lanes)

            bound(:size(stored)) = stored - drift
            flagged(:length) = flag(may_contend(bound(slot_of), block%to_others(row - block%first &
                + 1) * block%shrinkage, recent, masses, weight, limit))
        end subroutine sift
    end subroutine list_contenders

    !> Undoes the lookahead's marks on a row's bounds, unless its target is the chosen cluster.
    subroutine drop_target(self, finder, row, chosen)
        type(transfer_state), intent(inout) :: self
        type(center_finder), intent(inout) :: finder
        integer(int64), intent(in) :: row
        integer, intent(in) :: chosen

        associate (target => self%block%targets(row - self%block%first + 1))
            if (chosen == target) return
            call include_center(finder%bounds, row, target)
        end associate
        self%margins(row) = 0
        self%to_second(row) = far_away
    end subroutine drop_target

    !> Ends the block: the rows that were never due stay, with their targets as second choices.
    subroutine adopt_targets(self)
        type(transfer_state), intent(inout) :: self

        call copy(int(self%block%last - self%block%first + 1), self%block%targets, &
            self%second(self%block%first:))
    contains
        subroutine copy(length, from, to)
            integer, intent(in) :: length, from(length)
            integer, intent(out) :: to(length)

            to = from
        end subroutine copy
    end subroutine adopt_targets
end module targets
