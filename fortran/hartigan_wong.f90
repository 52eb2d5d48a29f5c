!> Algorithm AS 136: J. A. Hartigan and M. A. Wong, Applied Statistics 28 (1979), 100-108.
!>
!> It makes the paper's transfers in the paper's order; docs/algorithms.md maps the names. The
!> modules beneath only prove, cheaply, that most rows' turns would change nothing.
!>
!> Rounding in the paper's running means can make a swap look like a gain both ways, so that it
!> never ends. When that shows, the run goes on from exact sums, with real gains only. A run with
!> weights, or one that follows Lloyd, has no original to match and works so from the start.
module hartigan_wong
    use arenas, only: arena, take
    use assignment, only: assign_rows
    use centering, only: center_every_cluster, has_empty_cluster, sum_rows
    use clusterings, only: assigning, bad_cluster_count, between_iterations, clustering, &
        converged, empty_cluster, enter_phase, iteration_limit, lloyd_finished, &
        optimal_transfer, paused, quick_transfer, summing_rows
    use cycles, only: has_repeated, start_watch
    use datasets, only: dataset, weight_of
    use distances, only: exact_squares, is_close_call, quick_square
    use handover, only: may_any_row_gain
    use kinds, only: dp, int64
    use optimal_forecasts, only: adopt_targets, drop_target, forecast, &
        forecast_optimal_transfers, keep_second_choice, lay_out_forecast, list_contenders, &
        note_departure, target_of, target_stands
    use pacing, only: is_past
    use quick_forecasts, only: forecast_quick_transfers
    use screens, only: far_away
    use transfers, only: can_leave, is_real_gain, joining_factor, leaving_factor, transfer_row
    use windows, only: certainly_stays, lay_out_window, next_due_row, note_change, open_window, &
        start_windows, window
    implicit none (type, external)
    private
    public :: lay_out_transfers, kmns

    !> Means can also wander without ever repeating. R gives up on a stage after these sweeps.
    integer(int64), parameter :: most_running_sweeps = 50, most_running_iterations = 1000

    !> Time is counted in steps, one for each row of each pass.
    type, public :: transfer_stages
        integer(int64) :: steps          !< Before this pass, in both stages
        integer(int64) :: optimal_steps  !< Before this pass, in optimal transfer alone
        integer(int64) :: idle_since     !< Optimal step of the last transfer (for INDX)
        integer(int64) :: last_transfer  !< Step of the last quick transfer (for ICOUN)
        integer(int64) :: sweeps         !< Completed in this quick-transfer stage
        integer :: interrupted           !< The phase to resume after summing the rows afresh
        integer(int64), pointer, contiguous :: updated_at(:) => null()  !< Step (NCP)
        integer(int64), pointer, contiguous :: live_until(:) => null()  !< Optimal step (LIVE)
        integer, pointer, contiguous :: listed(:) => null()    !< Scratch: clusters to compare,
        real(dp), pointer, contiguous :: squares(:) => null()  !< and the distances to them
        type(window) :: ahead
        type(forecast) :: targets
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
        call lay_out_window(self%ahead, memory, rows, clusters)
        call lay_out_forecast(self%targets, memory, rows)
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
        do while (ifault == paused)
            if (is_past(deadline)) return
            select case (fit%phase)
            case (assigning)
                if (.not. assign_rows(data, fit, 2, deadline)) return
                fit%follows_sums = data%weighted
                call start_transfers(data, fit, stages)
                call enter_phase(fit, summing_rows)
            case (summing_rows)
                if (.not. sum_rows(data, fit%labels, fit%totals, fit%cursor, fit%threads, &
                    deadline)) return
                if (has_empty_cluster(fit)) then
                    ifault = empty_cluster
                else
                    call center_every_cluster(data, fit)
                    call enter_phase(fit, stages%interrupted)
                end if
            case (lloyd_finished)
                if (may_any_row_gain(data, fit, deadline)) then
                    call follow_lloyd(data, fit, stages)
                else if (fit%cursor >= data%rows) then  ! As after an idle optimal-transfer pass
                    fit%iteration = fit%iteration + 1
                    fit%moved = 0
                    ifault = converged
                end if
            case (between_iterations)
                if (fit%iteration >= limit) then
                    ifault = iteration_limit
                else if (.not. escapes_cycle(fit, stages, ifault)) then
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

    subroutine follow_lloyd(data, fit, stages)
        type(dataset), intent(in) :: data
        type(clustering), intent(inout) :: fit
        type(transfer_stages), intent(inout) :: stages

        ! Any second choices will do, since the first pass tries every cluster.
        call choose_any(fit%labels, fit%second)
        call start_transfers(data, fit, stages)
        call enter_phase(fit, between_iterations)
    contains
        subroutine choose_any(labels, second)
            integer, intent(in) :: labels(data%rows)
            integer, intent(out) :: second(data%rows)

            second = merge(2, 1, labels == 1)
        end subroutine choose_any
    end subroutine follow_lloyd

    !> Makes every cluster live.
    subroutine start_transfers(data, fit, stages)
        type(dataset), intent(in) :: data
        type(clustering), intent(inout) :: fit
        type(transfer_stages), intent(inout) :: stages

        stages%steps = 0
        stages%optimal_steps = 0
        stages%idle_since = 0
        stages%updated_at = 0
        stages%live_until = data%rows + 1
        stages%interrupted = between_iterations
        fit%upper = far_away
        call start_windows(stages%ahead, data, fit)
        call start_watch(fit%watch)
    end subroutine start_transfers

    !> At the start of a pass: if rounding may be keeping the run going, interrupts it to turn to
    !> exact sums, and says so.
    logical function escapes_cycle(fit, stages, ifault) result(escapes)
        type(clustering), intent(inout) :: fit
        type(transfer_stages), intent(inout) :: stages
        integer, intent(inout) :: ifault

        escapes = has_repeated(fit%watch, fit%phase, fit%centers, fit%labels, fit%second)
        if (fit%follows_sums) then
            if (escapes) ifault = converged  ! Gains too small even for exact sums
            return
        end if
        if (fit%phase == quick_transfer) then
            escapes = escapes .or. stages%sweeps >= most_running_sweeps
        else
            escapes = escapes .or. fit%iteration >= most_running_iterations
        end if
        if (.not. escapes) return
        fit%follows_sums = .true.
        stages%interrupted = fit%phase
        call start_watch(fit%watch)
        call enter_phase(fit, summing_rows)
    end function escapes_cycle

    !> The next window of the optimal-transfer stage (AS 136.1), in which each row in turn moves to
    !> the cluster that lowers the sum of squares the most, if any does.
    subroutine optra(data, fit, stages, ifault)
        type(dataset), intent(in) :: data
        type(clustering), intent(inout) :: fit
        type(transfer_stages), intent(inout) :: stages
        integer, intent(inout) :: ifault

        integer(int64) :: row

        call open_window(stages%ahead, data, fit, 1, stages%steps, &
            data%rows - fit%cursor - max(0_int64, stages%optimal_steps - stages%idle_since))
        call forecast_optimal_transfers(stages%targets, data, fit, stages%ahead, &
            stages%live_until, stages%optimal_steps)
        row = fit%cursor
        do while (next_due_row(stages%ahead, fit, row))
            call try_every_cluster(data, fit, stages, row)
            call keep_second_choice(stages%targets, fit, stages%ahead, row)
        end do
        call adopt_targets(stages%targets, fit, stages%ahead)
        fit%cursor = stages%ahead%last

        if (stages%optimal_steps + fit%cursor == stages%idle_since + data%rows) then
            ifault = converged
        else if (fit%cursor == data%rows) then
            fit%held = 2
            stages%steps = stages%steps + data%rows
            stages%optimal_steps = stages%optimal_steps + data%rows
            stages%last_transfer = stages%steps
            stages%sweeps = 0
            call enter_phase(fit, quick_transfer)
        end if
    end subroutine optra

    subroutine try_every_cluster(data, fit, stages, row)
        type(dataset), intent(in) :: data
        type(clustering), intent(inout) :: fit
        type(transfer_stages), intent(inout) :: stages
        integer(int64), intent(in) :: row

        real(dp) :: weight
        integer :: own, target, best, count, entry
        logical :: stands, gains, close_call

        weight = weight_of(data, row)
        own = fit%labels(row)
        if (.not. can_leave(fit, own, weight)) then
            call drop_target(stages%targets, fit, stages%ahead, row, fit%second(row))
            return
        end if

        target = target_of(stages%targets, stages%ahead, row)
        stands = is_open(target) .and. target_stands(stages%targets, fit, stages%ahead, row, weight)
        if (stands .and. certainly_stays(stages%ahead, fit, row, target)) then
            fit%second(row) = target
            return
        end if

        ! Quick distances serve, unless some comparison of them is too close to call.
        call list_clusters()
        call compare_clusters()
        if (close_call) then
            call exact_squares(data, row, fit%centers, stages%listed(:count), stages%squares)
            call compare_clusters()
        end if
        call drop_target(stages%targets, fit, stages%ahead, row, best)
        fit%second(row) = best

        if (.not. gains) return
        if (.not. is_real_gain(data, fit, row)) return
        call swap(data, fit, stages, row, live_until=stages%optimal_steps + row + data%rows)
        call note_departure(stages%targets, fit, stages%ahead, own)
        stages%idle_since = stages%optimal_steps + row
    contains
        !> Beyond its second choice, a row tries a cluster only if that or its own is live.
        logical function is_open(cluster)
            integer, intent(in) :: cluster

            is_open = cluster == fit%second(row) .or. &
                stages%optimal_steps + row < max(stages%live_until(own), stages%live_until(cluster))
        end function is_open

        !> The paper's comparison: the second choice first, then the others in order.
        subroutine compare_clusters()
            real(dp) :: least_cost, factor, saving

            best = fit%second(row)
            least_cost = stages%squares(2) * joining_factor(fit%weights(best), weight)
            close_call = .false.
            do entry = 3, count
                factor = joining_factor(fit%weights(stages%listed(entry)), weight)
                if (.not. is_close_call(least_cost, stages%squares(entry) * factor)) cycle
                if (is_close_call(stages%squares(entry) * factor, least_cost)) close_call = .true.
                if (stages%squares(entry) < least_cost / factor) then
                    best = stages%listed(entry)
                    least_cost = stages%squares(entry) * factor
                end if
            end do
            saving = stages%squares(1) * leaving_factor(fit, own, weight)
            gains = least_cost < saving
            if (is_close_call(min(least_cost, saving), max(least_cost, saving))) close_call = .true.
        end subroutine compare_clusters

        !> Lists the row's own cluster, its second choice, and the open ones that may be better,
        !> with quick distances.
        subroutine list_clusters()
            real(dp) :: to_target
            integer :: contenders

            stages%listed(1:3) = [own, fit%second(row), target]
            stages%squares(1) = quick_square(data, row, fit%centers(:, own))
            stages%squares(2) = quick_square(data, row, fit%centers(:, fit%second(row)))
            if (.not. is_open(target)) target = fit%second(row)
            to_target = stages%squares(2)
            if (target /= fit%second(row)) then
                to_target = quick_square(data, row, fit%centers(:, target))
            end if
            contenders = 1
            if (.not. stands) then
                call list_contenders(stages%targets, fit, stages%ahead, row, weight, &
                    min(to_target * joining_factor(fit%weights(target), weight), &
                    stages%squares(2) * joining_factor(fit%weights(fit%second(row)), weight)), &
                    stages%listed(3:), contenders)
            end if
            count = 2
            do entry = 3, contenders + 2
                associate (cluster => stages%listed(entry))
                    if (cluster == own .or. cluster == fit%second(row)) cycle
                    if (.not. is_open(cluster)) cycle
                    count = count + 1
                    stages%listed(count) = cluster
                    stages%squares(count) = to_target
                    if (cluster == target) cycle
                    stages%squares(count) = quick_square(data, row, fit%centers(:, cluster))
                end associate
            end do
        end subroutine list_clusters
    end subroutine try_every_cluster

    !> The next window of the quick-transfer stage (AS 136.2), in which rows swap with their second
    !> choices, sweep after sweep, until a whole round of them has stayed.
    subroutine qtran(data, fit, stages, ifault)
        type(dataset), intent(in) :: data
        type(clustering), intent(inout) :: fit
        type(transfer_stages), intent(inout) :: stages
        integer, intent(inout) :: ifault

        integer(int64) :: row

        if (fit%cursor == 0) then
            if (escapes_cycle(fit, stages, ifault)) return
        end if
        call open_window(stages%ahead, data, fit, 2, stages%steps, data%rows - fit%cursor)
        call forecast_quick_transfers(data, fit, stages%ahead)
        row = fit%cursor
        do while (next_due_row(stages%ahead, fit, row))
            call try_second_choice(data, fit, stages, row)
        end do
        fit%cursor = stages%ahead%last

        if (stages%steps + fit%cursor >= stages%last_transfer + data%rows) then
            ! With two clusters, every row's second choice was its only one.
            if (fit%clusters == 2) ifault = converged
            stages%steps = stages%steps + data%rows
            call enter_phase(fit, between_iterations)
        else if (fit%cursor == data%rows) then
            stages%steps = stages%steps + data%rows
            stages%sweeps = stages%sweeps + 1
            call enter_phase(fit, quick_transfer)
        end if
    end subroutine qtran

    subroutine try_second_choice(data, fit, stages, row)
        type(dataset), intent(in) :: data
        type(clustering), intent(inout) :: fit
        type(transfer_stages), intent(inout) :: stages
        integer(int64), intent(in) :: row

        real(dp) :: weight, squares(2)
        integer :: own, second

        weight = weight_of(data, row)
        own = fit%labels(row)
        second = fit%second(row)
        if (.not. can_leave(fit, own, weight)) return
        ! Neither cluster has changed since the row's last turn.
        if (stages%steps + row >= max(stages%updated_at(own), stages%updated_at(second)) &
            + data%rows) return

        squares(1) = quick_square(data, row, fit%centers(:, own))
        squares(2) = quick_square(data, row, fit%centers(:, second))
        if (is_close_call(min(squares(2), break_even()), max(squares(2), break_even()))) then
            call exact_squares(data, row, fit%centers, [own, second], squares)
        end if
        if (.not. squares(2) < break_even()) then
            stages%ahead%wasted = stages%ahead%wasted + 4 * (64 + data%columns)
        else if (is_real_gain(data, fit, row)) then
            call swap(data, fit, stages, row, live_until=stages%optimal_steps + data%rows + 1)
            stages%idle_since = stages%optimal_steps
            stages%last_transfer = stages%steps + row
        end if
    contains
        !> The squared distance to the second choice at which a swap gains nothing.
        real(dp) function break_even()
            break_even = squares(1) * leaving_factor(fit, own, weight) &
                / joining_factor(fit%weights(second), weight)
        end function break_even
    end subroutine try_second_choice

    !> Moves a row to its second choice, and records that both clusters have changed.
    subroutine swap(data, fit, stages, row, live_until)
        type(dataset), intent(in) :: data
        type(clustering), intent(inout) :: fit
        type(transfer_stages), intent(inout) :: stages
        integer(int64), intent(in) :: row, live_until

        integer :: clusters(2), side

        call transfer_row(data, fit, row)
        fit%expiry(row) = 0
        fit%upper(row) = far_away
        clusters = [fit%labels(row), fit%second(row)]
        do side = 1, 2
            stages%updated_at(clusters(side)) = stages%steps + row
            stages%live_until(clusters(side)) = live_until
            call note_change(stages%ahead, fit, clusters(side))
        end do
    end subroutine swap
end module hartigan_wong
