!> Algorithm AS 136: J. A. Hartigan and M. A. Wong, Applied Statistics 28 (1979), 100-108.
!>
!> It makes the paper's transfers in the paper's order; docs/algorithms.md maps the names. The
!> modules beneath only prove, cheaply, that most rows stay.
!>
!> Rounding can make a tie look like a gain both ways, so that the published algorithm never ends.
!> When the state repeats, the run goes on from exact sums, with real gains only. A run with
!> weights, or one that follows Lloyd, has no original to match and works so from the start.
module hartigan_wong
    use arenas, only: arena, take
    use assignment, only: assign_rows
    use centering, only: center_on_mean, center_on_plain_mean, has_empty_cluster, sum_rows
    use clusterings, only: assigning, bad_cluster_count, between_iterations, clustering, &
        converged, empty_cluster, enter_phase, iteration_limit, lloyd_finished, &
        optimal_transfer, paused, quick_transfer, summing_rows
    use cycles, only: has_repeated, start_watch
    use datasets, only: dataset, weight_of
    use distances, only: exact_squares, quick_squares
    use forecasts, only: drop_target, forecast, lay_out_forecast, list_contenders, &
        make_forecast, note_transfer, start_forecasts, target_of, target_stands
    use kinds, only: dp, int32, int64
    use pacing, only: is_past
    use pair_bounds, only: alarm, certainly_stays, due_rows, forget_pair, lay_out_alarm, &
        note_change, postpone, remember_pair, reset_alarm, row_word, wind_alarm
    use transfers, only: can_leave, is_real_gain, joining_factor, leaving_factor, transfer_row
    implicit none (type, external)
    private
    public :: lay_out_transfers, kmns

    !> Time is counted in steps, one for each row of each pass.
    type, public :: transfer_stages
        integer(int64) :: steps          !< Before this pass, in both stages
        integer(int64) :: optimal_steps  !< Before this pass, in optimal transfer alone
        integer(int64) :: idle_steps     !< Optimal-transfer steps since the last transfer (INDX)
        integer(int64) :: last_transfer  !< Step of the last quick transfer (for ICOUN)
        integer(int64), pointer, contiguous :: updated_at(:) => null()  !< Step (NCP)
        integer(int64), pointer, contiguous :: live_until(:) => null()  !< Optimal step (LIVE)
        integer, pointer, contiguous :: listed(:) => null()   !< Scratch: clusters to compare,
        real(dp), pointer, contiguous :: squares(:) => null()  !< and the distances to them
        type(forecast) :: ahead
        type(alarm) :: due
    end type transfer_stages

contains

    subroutine lay_out_transfers(self, memory, rows, clusters)
        type(transfer_stages), intent(out) :: self
        type(arena), intent(inout) :: memory
        integer(int64), intent(in) :: rows
        integer, intent(in) :: clusters

        call take(memory, self%updated_at, [integer(int64) :: clusters])
        call take(memory, self%live_until, [integer(int64) :: clusters])
        call take(memory, self%listed, [integer(int64) :: clusters + 3])
        call take(memory, self%squares, [integer(int64) :: clusters + 3])
        call lay_out_forecast(self%ahead, memory, rows)
        call lay_out_alarm(self%due, memory, clusters)
    end subroutine lay_out_transfers

    !> Goes on until the run converges, completes iteration `limit`, or passes the deadline.
    function kmns(data, fit, stages, limit, deadline) result(ifault)
        type(dataset), intent(in) :: data
        type(clustering), intent(inout) :: fit
        type(transfer_stages), intent(inout) :: stages
        integer(int64), intent(in) :: limit
        real(dp), intent(in) :: deadline
        integer :: ifault

        ifault = paused
        if (fit%clusters <= 1 .or. fit%clusters >= data%rows) ifault = bad_cluster_count
        do while (ifault == paused .and. .not. is_past(deadline))
            select case (fit%phase)
            case (assigning)
                if (.not. assign_rows(data, fit, 2, deadline)) return
                fit%follows_sums = data%weighted
                call enter_phase(fit, summing_rows)
            case (summing_rows)
                if (.not. sum_rows(data, fit%labels, fit%totals, fit%cursor, fit%threads, deadline)) return
                if (has_empty_cluster(fit)) then
                    ifault = empty_cluster
                else
                    call start_transfers(data, fit, stages)
                end if
            case (lloyd_finished)
                call invent_second_choices(data, fit)
                call start_transfers(data, fit, stages)
            case (between_iterations)
                if (fit%iteration >= limit) then
                    ifault = iteration_limit
                else if (.not. escapes_cycle(fit, optimal_transfer, ifault)) then
                    fit%iteration = fit%iteration + 1
                    fit%moved = 0
                    call enter_phase(fit, optimal_transfer)
                end if
            case (optimal_transfer)
                call optra(data, fit, stages, ifault)
            case default
                call qtran(data, fit, stages, ifault)
            end select
        end do
    end function kmns

    !> Centres every cluster on its mean, and makes it live.
    subroutine start_transfers(data, fit, stages)
        type(dataset), intent(in) :: data
        type(clustering), intent(inout) :: fit
        type(transfer_stages), intent(inout) :: stages

        integer :: cluster

        do cluster = 1, fit%clusters
            if (fit%follows_sums) then
                call center_on_mean(data, fit, cluster)
            else
                call center_on_plain_mean(fit, cluster)
            end if
        end do
        stages%steps = 0
        stages%optimal_steps = 0
        stages%idle_steps = 0
        stages%updated_at = 0
        stages%live_until = data%rows + 1
        call start_forecasts(stages%ahead, data)
        call start_watch(fit%watch)
        call enter_phase(fit, between_iterations)
    end subroutine start_transfers

    !> Lloyd keeps no second choices. Any will do, since the first pass tries every cluster.
    subroutine invent_second_choices(data, fit)
        type(dataset), intent(in) :: data
        type(clustering), intent(in) :: fit

        integer(int64) :: row

        do row = 1, data%rows
            fit%second(row) = merge(2, 1, fit%labels(row) == 1)
            call forget_pair(fit, row)
        end do
    end subroutine invent_second_choices

    !> At the start of a pass: if the state has repeated, turns to exact sums and says so.
    logical function escapes_cycle(fit, stage, ifault) result(repeated)
        type(clustering), intent(inout) :: fit
        integer, intent(in) :: stage
        integer, intent(inout) :: ifault

        repeated = has_repeated(fit%watch, stage, fit%centers, fit%labels, fit%second)
        if (.not. repeated) return
        if (fit%follows_sums) ifault = converged  ! Gains too small even for exact sums
        fit%follows_sums = .true.
        call enter_phase(fit, summing_rows)
    end function escapes_cycle

    !> The next block of the optimal-transfer stage (AS 136.1), in which each row in turn moves to
    !> the cluster that lowers the sum of squares the most, if any does.
    subroutine optra(data, fit, stages, ifault)
        type(dataset), intent(in) :: data
        type(clustering), intent(inout) :: fit
        type(transfer_stages), intent(inout) :: stages
        integer, intent(inout) :: ifault

        integer(int64) :: row

        call make_forecast(stages%ahead, data, fit, data%rows - max(fit%cursor, stages%idle_steps))
        do row = stages%ahead%first, stages%ahead%last
            stages%idle_steps = stages%idle_steps + 1
            call try_every_cluster(data, fit, stages, row)
        end do
        fit%cursor = stages%ahead%last

        if (stages%idle_steps == data%rows) then
            ifault = converged
        else if (fit%cursor == data%rows) then
            fit%held = 2
            stages%steps = stages%steps + data%rows
            stages%optimal_steps = stages%optimal_steps + data%rows
            stages%last_transfer = stages%steps
            call reset_alarm(stages%due)
            call enter_phase(fit, quick_transfer)
        end if
    end subroutine optra

    subroutine try_every_cluster(data, fit, stages, row)
        type(dataset), intent(in) :: data
        type(clustering), intent(inout) :: fit
        type(transfer_stages), intent(inout) :: stages
        integer(int64), intent(in) :: row

        real(dp) :: weight, to_own, to_best, least_cost
        integer :: own, target, best, count, entry
        logical :: stands

        weight = weight_of(data, row)
        own = fit%labels(row)
        if (.not. can_leave(fit, own, weight)) then
            call drop_target(stages%ahead, fit, row, fit%second(row))
            return
        end if

        target = target_of(stages%ahead, row)
        stands = is_open(target) .and. target_stands(stages%ahead, fit, row, weight)
        if (stands .and. certainly_stays(fit, row, weight, target)) then
            fit%second(row) = target
            return
        end if

        ! The paper's comparison: the second choice first, then the others in order.
        call list_clusters()
        call exact_squares(data, row, fit%centers, stages%listed(:count), stages%squares)
        to_own = stages%squares(1)
        best = fit%second(row)
        to_best = stages%squares(2)
        least_cost = to_best * joining_factor(fit%weights(best), weight)
        do entry = 3, count
            associate (factor => joining_factor(fit%weights(stages%listed(entry)), weight))
                if (stages%squares(entry) < least_cost / factor) then
                    best = stages%listed(entry)
                    to_best = stages%squares(entry)
                    least_cost = to_best * factor
                end if
            end associate
        end do
        call drop_target(stages%ahead, fit, row, best)

        fit%second(row) = best
        if (transfers_if(least_cost < to_own * leaving_factor(fit%weights(own), weight), &
                data, fit, stages, row, to_own, to_best)) then
            stages%live_until(own) = stages%optimal_steps + row + data%rows
            stages%live_until(best) = stages%live_until(own)
            call note_transfer(stages%ahead, fit, own, best)
        end if
    contains
        !> Beyond its second choice, a row tries a cluster only if that or its own is live.
        logical function is_open(cluster)
            integer, intent(in) :: cluster

            is_open = cluster == fit%second(row) .or. &
                stages%optimal_steps + row < max(stages%live_until(own), stages%live_until(cluster))
        end function is_open

        !> Lists the row's own cluster, its second choice, and the open ones that may be better.
        subroutine list_clusters()
            real(dp) :: to_target, to_second
            integer :: contenders

            stages%listed(1:3) = [own, fit%second(row), target]
            contenders = 1
            if (.not. stands) then
                if (.not. is_open(target)) target = fit%second(row)
                call quick_squares(data%columns, data%x(:, row), fit%centers(:, target), &
                    fit%centers(:, fit%second(row)), to_target, to_second)
                call list_contenders(stages%ahead, fit, row, weight, &
                    min(to_target * joining_factor(fit%weights(target), weight), &
                    to_second * joining_factor(fit%weights(fit%second(row)), weight)), &
                    stages%listed(3:), contenders)
            end if
            count = 2
            do entry = 3, contenders + 2
                associate (cluster => stages%listed(entry))
                    if (cluster == own .or. cluster == fit%second(row) .or. .not. is_open(cluster)) cycle
                    count = count + 1
                    stages%listed(count) = cluster
                end associate
            end do
        end subroutine list_clusters
    end subroutine try_every_cluster

    !> The next chunk of the quick-transfer stage (AS 136.2), in which rows swap with their second
    !> choices, sweep after sweep, until a whole round of them has stayed.
    subroutine qtran(data, fit, stages, ifault)
        type(dataset), intent(in) :: data
        type(clustering), intent(inout) :: fit
        type(transfer_stages), intent(inout) :: stages
        integer, intent(inout) :: ifault

        integer(int64) :: before, last, moved
        integer(int32) :: due
        integer :: bit

        if (fit%cursor == 0) then
            if (escapes_cycle(fit, quick_transfer, ifault)) return
            call wind_alarm(stages%due, fit)
        end if

        last = min(fit%cursor + 4 * fit%chunk, data%rows)
        do before = fit%cursor, last - 1, row_word
            due = due_rows(stages%due, fit%expiry(before + 1:before + row_word))
            do while (due /= 0)
                bit = trailz(due) + 1
                if (before + bit > last) exit
                moved = fit%moved
                call try_second_choice(data, fit, stages, before + bit)
                if (fit%moved > moved) due = due_rows(stages%due, fit%expiry(before + 1:before + row_word))
                due = iand(due, not(maskr(bit)))
            end do
        end do
        fit%cursor = last

        if (stages%steps + last >= stages%last_transfer + data%rows) then
            ! With two clusters, every row's second choice was its only one.
            if (fit%clusters == 2) ifault = converged
            stages%steps = stages%steps + data%rows
            call enter_phase(fit, between_iterations)
        else if (last == data%rows) then
            stages%steps = stages%steps + data%rows
            call enter_phase(fit, quick_transfer)
        end if
    end subroutine qtran

    subroutine try_second_choice(data, fit, stages, row)
        type(dataset), intent(in) :: data
        type(clustering), intent(inout) :: fit
        type(transfer_stages), intent(inout) :: stages
        integer(int64), intent(in) :: row

        real(dp), parameter :: close_call = 1.0e-6_dp
        real(dp) :: weight, squares(2)
        integer :: own, second

        weight = weight_of(data, row)
        own = fit%labels(row)
        second = fit%second(row)
        if (.not. certainly_stays(fit, row, weight, second) .and. can_leave(fit, own, weight) &
                .and. stages%steps + row < max(stages%updated_at(own), stages%updated_at(second)) &
                + data%rows) then
            call quick_squares(data%columns, data%x(:, row), fit%centers(:, own), &
                fit%centers(:, second), squares(1), squares(2))
            if (abs(squares(2) - break_even()) <= close_call * squares(2)) then
                call exact_squares(data, row, fit%centers, [own, second], squares)
            end if
            if (transfers_if(squares(2) < break_even(), data, fit, stages, row, squares(1), &
                    squares(2))) then
                stages%last_transfer = stages%steps + row
                stages%live_until(own) = stages%optimal_steps + data%rows + 1
                stages%live_until(second) = stages%live_until(own)
                call note_change(stages%due, fit, own)
                call note_change(stages%due, fit, second)
            end if
        end if
        call postpone(stages%due, fit, row, weight)
    contains
        !> The squared distance to the second choice at which a swap gains nothing.
        real(dp) function break_even()
            break_even = squares(1) * leaving_factor(fit%weights(own), weight) &
                / joining_factor(fit%weights(second), weight)
        end function break_even
    end subroutine try_second_choice

    !> Moves a row to its second choice if that gains, and says whether it did.
    logical function transfers_if(looks_better, data, fit, stages, row, to_own, to_second) &
            result(moves)
        logical, intent(in) :: looks_better
        type(dataset), intent(in) :: data
        type(clustering), intent(inout) :: fit
        type(transfer_stages), intent(inout) :: stages
        integer(int64), intent(in) :: row
        real(dp), intent(in) :: to_own, to_second  !< Squared distances

        integer :: own, second

        own = fit%labels(row)
        second = fit%second(row)
        moves = looks_better
        if (moves) moves = is_real_gain(data, fit, row, second)
        if (.not. moves) then
            call remember_pair(fit, row, own, to_own, second, to_second)
            return
        end if
        call remember_pair(fit, row, second, to_second, own, to_own)
        call transfer_row(data, fit, row, second)
        stages%idle_steps = 0
        stages%updated_at(own) = stages%steps + row
        stages%updated_at(second) = stages%steps + row
    end function transfers_if
end module hartigan_wong
