!> The parallel half of the optimal-transfer stage: finds each row's target, the other cluster
!> that is cheapest to join, and the margin by which it stays and that is so.
module optimal_lookahead
    use batches, only: batch, search_request
    use blocks, only: margin_of, relative_weight, stored_margin, transfer_loop
    use bound_checks, only: check_search
    use datasets, only: dataset
    use drifts, only: stored_upper
    use error_bounds, only: far_away, unless_clamped
    use finders, only: center_finder, open_batch
    use flags, only: flag, list_flagged
    use kinds, only: checked, dp, int32, int64, sp
    use loops, only: loop_chunk
    use lower_bounds, only: exclude_centers, least_bounds
    use searches, only: search
    use transfer_states, only: transfer_state
    use tuning, only: allowed_shrinkage, longest_lookahead
    implicit none (type, external)
    private

    type, extends(transfer_loop), public :: optimal_lookahead_loop
    contains
        procedure :: body => look_at_targets
    end type optimal_lookahead_loop

contains

    subroutine look_at_targets(self, chunk)
        class(optimal_lookahead_loop), intent(inout) :: self
        type(loop_chunk), intent(in) :: chunk

        associate (state => self%state, at => chunk%first - self%state%block%first + 1)
            call find_targets(state, self%finder, self%data, self%clusters%centers, chunk%first, &
                chunk%last, open_batch(self%finder, chunk%thread, search_request(wanted=2, &
                depth=3, with_bounds=.true., exclusions=state%exclusions, by_joining=.true., &
                joining=state%joining)), self%clusters%labels(chunk%first:chunk%last), &
                state%second(chunk%first:chunk%last), state%margins(chunk%first:chunk%last), &
                state%to_second(chunk%first:chunk%last), state%block%targets(at:), &
                state%block%to_others(at:), state%block%margins(at:), state%drift_or_void, &
                self%finder%drift%total)
        end associate
    end subroutine look_at_targets

    !> Keeps each row's second choice as its target where bounds allow, and searches the rest.
    subroutine find_targets(state, finder, data, centers, first, last, found, labels, second, &
            stored, to_second, targets, to_others, margins, drift_or_void, drift)
        type(transfer_state), intent(in) :: state
        type(center_finder), intent(inout) :: finder
        type(dataset), intent(in) :: data
        real(dp), intent(in), contiguous :: centers(:, :)
        integer(int64), intent(in) :: first, last
        type(batch), intent(inout) :: found
        integer, intent(in) :: labels(first:last), second(first:last)
        real(sp), intent(inout) :: stored(first:last), to_second(first:last)
        integer, intent(out) :: targets(first:last)
        real(sp), intent(out) :: to_others(first:last), margins(first:last)
        real(sp), intent(in) :: drift_or_void(finder%centers), drift(finder%centers)

        integer(int64) :: rows(longest_lookahead), row
        integer(int32) :: flagged(longest_lookahead)
        real(sp) :: weights(longest_lookahead)
        integer :: doubtful(longest_lookahead), count, done, member, rank

        do row = first, last
            rows(row - first + 1) = row
            weights(row - first + 1) = relative_weight(state, data, row)
        end do
        to_others = 0
        if (state%exclusions == 2) call least_bounds(finder%bounds, int(last - first + 1), rows, &
            weights, state%joining%discounts, to_others)
        targets = second
        do row = first, last
            margins(row) = min(stored(row) - (drift_or_void(labels(row)) &
                + drift_or_void(second(row))), to_others(row) * allowed_shrinkage &
                - (to_second(row) + drift(second(row))))
            flagged(row - first + 1) = flag(margins(row) <= 0)
        end do
        call list_flagged(int(last - first + 1), flagged, doubtful, count)

        do done = 0, count - 1, found%capacity
            found%count = min(found%capacity, count - done)
            do member = 1, found%count
                row = rows(doubtful(done + member))
                found%row(member) = row
                found%weight(member) = weights(row - first + 1)
                found%excluded(member, :) = [labels(row), second(row)]
            end do
            call search(finder, found, data)
            if (checked) call check_search(finder, found, data, centers)
            call read_search(state%joining%shares, finder%screen%place_of, state%floor_shares, &
                state%live_until)
            do rank = 1, 2
                call exclude_centers(finder%bounds, found%count, found%row, &
                    found%excluded(:, rank), found%runner_up)
            end do
        end do
    contains
        !> Also leaves in found%excluded the centres that the row's bounds can exclude, or 0.
        subroutine read_search(frozen_shares, place_of, floor_shares, live_until)
            real(sp), intent(in) :: frozen_shares(finder%screen%places), &
                floor_shares(finder%centers)
            integer, intent(in) :: place_of(finder%centers)
            integer(int64), intent(in) :: live_until(finder%centers)

            real(sp) :: own_root, target_root, near, to_target, margin
            integer :: own, best
            logical :: own_is_ranked

            do member = 1, found%count
                row = found%row(member)
                own = labels(row)
                rank = 1 + merge(1, 0, found%center(member, 1) == own)
                best = found%center(member, rank)
                own_is_ranked = found%center(member, 3 - rank) == own
                ! These turn the root cost of joining back into distance.
                own_root = sqrt(1 + found%weight(member) * frozen_shares(place_of(own)))
                target_root = sqrt(1 + found%weight(member) * frozen_shares(place_of(best)))

                near = merge(unless_clamped(found%upper(member, 3 - rank) * own_root), far_away, &
                    own_is_ranked)
                to_target = unless_clamped(found%upper(member, rank) * target_root)
                margin = margin_of(near, found%lower(member, rank) * target_root, &
                    found%weight(member) * (floor_shares(own) + floor_shares(best)))
                targets(row) = best
                to_others(row) = found%lower(member, merge(3, 2, own_is_ranked))
                stored(row) = stored_margin(margin, drift(own), drift(best))
                to_second(row) = stored_upper(to_target, drift(best))
                margins(row) = min(margin, to_others(row) * allowed_shrinkage - to_target)
                ! The paper may not let the row try this target at all.
                if (state%optimal_steps + row >= max(live_until(own), live_until(best)) &
                    .and. best /= second(row)) margins(row) = 0
                found%excluded(member, :) = [own, best] * merge(1, 0, own_is_ranked)
            end do
        end subroutine read_search
    end subroutine find_targets
end module optimal_lookahead
