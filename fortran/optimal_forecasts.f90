!> The parallel half of the optimal-transfer stage: finds each row's target, the other cluster
!> that is cheapest to join, and by how much it is.
module optimal_forecasts
    use arenas, only: arena, take
    use batches, only: batch, most_groups, open_batch
    use clusterings, only: clustering
    use datasets, only: dataset
    use drifts, only: bank_upper, slack
    use flags, only: flag, list_flagged
    use kinds, only: dp, int32, int64, lanes, sp
    use rivals, only: follow_centers, nearest_rivals, release_centers, restore_center
    use screens, only: far_away, horizon, unless_clamped
    use searches, only: search
    use windows, only: bank_lead, greatest_lightness, lead_over, longest_part, longest_window, &
        share_of, window
    implicit none (type, external)
    private
    public :: lay_out_forecast, forecast_optimal_transfers, note_departure
    public :: target_of, target_stands, list_contenders, drop_target, keep_second_choice
    public :: adopt_targets

    !> Leads allow for joining factors that shrink to this share of their frozen values.
    real(sp), parameter :: allowed_shrinkage = 0.9995_sp

    type, public :: forecast
        real(sp) :: shrinkage  !< Least ratio of a joining factor to its frozen value
        !> By row of the window: the target, which the row's expiry and upper bound are then about,
        !> and a lower bound on the root cost of joining any other cluster.
        integer, pointer, contiguous :: target(:) => null()
        real(sp), pointer, contiguous :: others(:) => null()
    end type forecast

contains

    subroutine lay_out_forecast(self, memory, rows)
        type(forecast), intent(out) :: self
        type(arena), intent(inout) :: memory
        integer(int64), intent(in) :: rows

        call take(memory, self%target, [min(rows, int(longest_window, int64))])
        call take(memory, self%others, [min(rows, int(longest_window, int64))])
    end subroutine lay_out_forecast

    subroutine forecast_optimal_transfers(self, data, fit, ahead, live_until, steps)
        type(forecast), intent(inout) :: self
        type(dataset), intent(in) :: data
        type(clustering), intent(inout) :: fit
        type(window), intent(inout) :: ahead
        !> A cluster is live for the rows before live_until - steps.
        integer(int64), intent(in) :: live_until(fit%clusters), steps

        type(batch) :: found
        integer(int64) :: first, last

        call freeze_factors(self, fit, ahead)
        !$omp parallel num_threads(fit%threads) private(found, last)
        call open_batch(found, fit%scratch)
        !$omp do schedule(dynamic)
        do first = ahead%first, ahead%last, ahead%part
            last = min(first + ahead%part - 1, ahead%last)
            associate (place => first - ahead%first + 1)
                call forecast_rows(data, fit, ahead, first, last, found, fit%labels(first:last), &
                    fit%second(first:last), fit%expiry(first:last), fit%upper(first:last), &
                    self%target(place:), self%others(place:), ahead%leads(place:), ahead%clock, &
                    fit%motion%travel, fit%rivals%motion%travel, live_until, steps)
            end associate
        end do
        !$omp end do nowait
        !$omp end parallel
    end subroutine forecast_optimal_transfers

    subroutine freeze_factors(self, fit, ahead)
        type(forecast), intent(inout) :: self
        type(clustering), intent(inout) :: fit
        type(window), intent(inout) :: ahead

        real(sp) :: lightness
        integer :: cluster

        call follow_centers(fit%rivals, fit%view, fit%motion)
        self%shrinkage = 1 - slack
        fit%rivals%discount = 0
        do cluster = 1, fit%clusters
            lightness = real(min(ahead%heaviest / fit%weights(cluster), greatest_lightness), sp)
            if (lightness == real(greatest_lightness, sp)) call shrink_to(0.0_sp, self, ahead)
            fit%view%lightness(fit%view%place_of(cluster)) = lightness
            associate (discount => fit%rivals%discount(fit%rivals%slot_of(cluster)))
                discount = max(discount, lightness * (0.5_sp + slack))
            end associate
        end do
    end subroutine freeze_factors

    !> Keeps each row's second choice as its target where bounds allow, and searches the rest.
    subroutine forecast_rows(data, fit, ahead, first, last, found, labels, second, expiry, upper, &
            target, others, leads, clock, travel, net_travel, live_until, steps)
        type(dataset), intent(in) :: data
        type(clustering), intent(in) :: fit
        type(window), intent(in) :: ahead
        integer(int64), intent(in) :: first, last
        type(batch), intent(inout) :: found
        integer, intent(in) :: labels(first:last), second(first:last)
        real(sp), intent(inout) :: expiry(first:last), upper(first:last)
        integer, intent(out) :: target(first:last)
        real(sp), intent(out) :: others(first:last), leads(first:last)
        real(sp), intent(in) :: clock(fit%clusters), travel(fit%clusters), net_travel(fit%clusters)
        integer(int64), intent(in) :: live_until(fit%clusters), steps

        integer(int64) :: rows(longest_part), row
        integer(int32) :: flagged(longest_part)
        real(sp) :: shares(longest_part)
        integer :: doubtful(longest_part), count, done, member

        do row = first, last
            rows(row - first + 1) = row
            shares(row - first + 1) = share_of(ahead, data, row)
        end do
        others = 0
        if (fit%held == 2) then
            call nearest_rivals(fit%rivals, int(last - first + 1), rows, others, shares)
        end if
        target = second
        do row = first, last
            leads(row) = min(expiry(row) - (clock(labels(row)) + clock(second(row))), &
                others(row) * allowed_shrinkage - (upper(row) + net_travel(second(row))))
            flagged(row - first + 1) = flag(leads(row) <= 0)
        end do
        call list_flagged(int(last - first + 1), flagged, doubtful, count)

        do done = 0, count - 1, found%capacity
            found%count = min(found%capacity, count - done)
            do member = 1, found%count
                row = rows(doubtful(done + member))
                found%row(member) = row
                found%weight(member) = shares(row - first + 1)
                found%held(member, :) = [labels(row), second(row)]
            end do
            call search(found, data, fit%view, fit%rivals, fit%held, 2, joining=.true.)
            call read_search(fit%view%lightness, fit%view%place_of, ahead%lightness)
            call release_centers(fit%rivals, found%count, found%row, found%held(:, 1), &
                found%runner_up)
            call release_centers(fit%rivals, found%count, found%row, found%held(:, 2), &
                found%runner_up)
        end do
    contains
        !> Also leaves in found%held the centres that the row's bounds can leave out, or 0.
        subroutine read_search(frozen_lightness, place_of, floor_lightness)
            real(sp), intent(in) :: frozen_lightness(fit%view%places), floor_lightness(fit%clusters)
            integer, intent(in) :: place_of(fit%clusters)

            real(sp) :: own_root, target_root, near, to_target, lead
            integer :: own, best, rank
            logical :: own_is_ranked

            do member = 1, found%count
                row = found%row(member)
                own = labels(row)
                rank = 1 + merge(1, 0, found%center(member, 1) == own)
                best = found%center(member, rank)
                own_is_ranked = found%center(member, 3 - rank) == own
                ! These turn the root cost of joining back into distance.
                own_root = sqrt(1 + found%weight(member) * frozen_lightness(place_of(own)))
                target_root = sqrt(1 + found%weight(member) * frozen_lightness(place_of(best)))

                near = merge(unless_clamped(found%upper(member, 3 - rank) * own_root), far_away, &
                    own_is_ranked)
                to_target = unless_clamped(found%upper(member, rank) * target_root)
                lead = lead_over(near, found%lower(member, rank) * target_root, &
                    found%weight(member) * (floor_lightness(own) + floor_lightness(best)))
                target(row) = best
                others(row) = found%lower(member, merge(3, 2, own_is_ranked))
                expiry(row) = bank_lead(lead, travel(own), travel(best))
                upper(row) = bank_upper(to_target, net_travel(best))
                leads(row) = min(lead, others(row) * allowed_shrinkage - to_target)
                ! The paper may not let the row try this target at all.
                if (steps + row >= max(live_until(own), live_until(best)) &
                        .and. best /= second(row)) then
                    leads(row) = 0
                end if
                found%held(member, :) = [own, best] * merge(1, 0, own_is_ranked)
            end do
        end subroutine read_search
    end subroutine forecast_rows

    !> Allows for a cluster that has become lighter, and so cheaper to join, since the freeze.
    subroutine note_departure(self, fit, ahead, cluster)
        type(forecast), intent(inout) :: self
        type(clustering), intent(in) :: fit
        type(window), intent(inout) :: ahead
        integer, intent(in) :: cluster

        call shrink_to((1 - slack) * real((1 + fit%view%lightness(fit%view%place_of(cluster))) &
            / (1 + ahead%heaviest / fit%weights(cluster)), sp), self, ahead)
    end subroutine note_departure

    subroutine shrink_to(ratio, self, ahead)
        real(sp), intent(in) :: ratio
        type(forecast), intent(inout) :: self
        type(window), intent(inout) :: ahead

        self%shrinkage = min(self%shrinkage, ratio)
        if (ratio < allowed_shrinkage) ahead%used_up = far_away
    end subroutine shrink_to

    pure integer function target_of(self, ahead, row)
        type(forecast), intent(in) :: self
        type(window), intent(in) :: ahead
        integer(int64), intent(in) :: row

        target_of = self%target(row - ahead%first + 1)
    end function target_of

    !> Whether the row's target is still, beyond doubt, the cheapest cluster for it to join.
    pure logical function target_stands(self, fit, ahead, row, weight)
        type(forecast), intent(in) :: self
        type(clustering), intent(in) :: fit
        type(window), intent(in) :: ahead
        integer(int64), intent(in) :: row
        real(dp), intent(in) :: weight

        real(dp) :: to_target, to_others

        associate (target => target_of(self, ahead, row))
            to_target = fit%upper(row) + fit%rivals%motion%travel(target) + fit%motion%stray(target)
            to_others = max(0.0_sp, &
                self%others(row - ahead%first + 1) * self%shrinkage - ahead%longest_stray)
            target_stands = to_target**2 * fit%weights(target) + 1.0e-250_dp &
                < to_others**2 * (fit%weights(target) + weight) .and. to_target < horizon
        end associate
    end function target_stands

    !> Lists, in rising order, the target and every cluster that may be as cheap to join as `cost`.
    subroutine list_contenders(self, fit, ahead, row, weight, cost, contenders, count)
        type(forecast), intent(in) :: self
        type(clustering), intent(in) :: fit
        type(window), intent(inout) :: ahead
        integer(int64), intent(in) :: row
        real(dp), intent(in) :: weight, cost
        integer, intent(out) :: contenders(fit%clusters + 1), count

        integer, parameter :: stride = 1024
        integer(int32) :: flagged(stride)
        real(dp) :: limit
        integer :: done, length, listed, target

        limit = cost * fit%motion%scale * fit%motion%scale * (1 + slack) + tiny(1.0_sp)
        target = target_of(self, ahead, row)
        count = 0
        do done = 0, fit%clusters - 1, stride
            length = min(stride, fit%clusters - done)
            call sift(fit%rivals%lower(:, row), fit%rivals%travel, fit%rivals%slot_of(done + 1:), &
                fit%motion%stray(done + 1:), fit%weights(done + 1:))
            if (target > done .and. target <= done + length) flagged(target - done) = flag(.true.)
            call list_flagged(length, flagged, contenders(count + 1:), listed)
            contenders(count + 1:count + listed) = contenders(count + 1:count + listed) + done
            count = count + listed
        end do
        ahead%wasted = ahead%wasted + 2 * fit%clusters + count * size(fit%centers, 1, int64)
    contains
        subroutine sift(banked, travel, slot_of, stray, weights)
            real(sp), intent(in) :: banked(fit%rivals%slots), travel(fit%rivals%slots), &
                stray(length)
            integer, intent(in) :: slot_of(length)
            real(dp), intent(in) :: weights(length)

            real(sp) :: bound(most_groups * lanes)
            real(dp) :: nearest
            integer :: entry

            bound(:size(banked)) = banked - travel
            do entry = 1, length
                nearest = max(0.0_sp, bound(slot_of(entry)) - stray(entry))
                flagged(entry) = flag(nearest**2 * weights(entry) &
                    <= limit * (weights(entry) + weight) + 1.0e-250_dp)
            end do
        end subroutine sift
    end subroutine list_contenders

    !> Undoes the forecast's marks on a row's bounds, unless its target is the chosen cluster.
    subroutine drop_target(self, fit, ahead, row, chosen)
        type(forecast), intent(in) :: self
        type(clustering), intent(in) :: fit
        type(window), intent(in) :: ahead
        integer(int64), intent(in) :: row
        integer, intent(in) :: chosen

        if (chosen == target_of(self, ahead, row)) return
        call restore_center(fit%rivals, row, target_of(self, ahead, row))
        fit%expiry(row) = 0
        fit%upper(row) = far_away
    end subroutine drop_target

    !> Records that a row has had its turn, so that adopt_targets leaves it as it is.
    subroutine keep_second_choice(self, fit, ahead, row)
        type(forecast), intent(in) :: self
        type(clustering), intent(in) :: fit
        type(window), intent(in) :: ahead
        integer(int64), intent(in) :: row

        self%target(row - ahead%first + 1) = fit%second(row)
    end subroutine keep_second_choice

    !> Ends the window: the rows that were never due stay, with their targets as second choices.
    subroutine adopt_targets(self, fit, ahead)
        type(forecast), intent(in) :: self
        type(clustering), intent(in) :: fit
        type(window), intent(in) :: ahead

        call copy(int(ahead%last - ahead%first + 1), self%target, fit%second(ahead%first:))
    contains
        subroutine copy(length, targets, second)
            integer, intent(in) :: length, targets(length)
            integer, intent(out) :: second(length)

            second = targets
        end subroutine copy
    end subroutine adopt_targets
end module optimal_forecasts
