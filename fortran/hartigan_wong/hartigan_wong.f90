!> Algorithm AS 136: J. A. Hartigan and M. A. Wong, Applied Statistics 28 (1979), 100-108.
!>
!> It makes the paper's transfers in the paper's order; docs/algorithms.md maps the names. The
!> modules beneath only prove, cheaply, that most rows' turns would change nothing.
!>
!> Rounding in the paper's running means can make a swap look like a gain both ways, so that it
!> never ends. When that shows, the run goes on from exact sums, with real gains only. A run with
!> weights or unit rows, or one that follows Lloyd, has no original to match and works so from the
!> start.
module hartigan_wong
    use blocks, only: certainly_stays, look_ahead, next_due_row, note_change, open_block
    use cycles, only: has_repeated, start_watch
    use datasets, only: dataset, weight_of
    use distances, only: exact_squares, is_close_call, quick_square
    use error_bounds, only: far_away
    use finders, only: center_finder, count_pass
    use first_choices, only: first_choice_loop
    use kinds, only: checked, dp, int64
    use loops, only: chunk_size, resume_loop
    use optimal_lookahead, only: optimal_lookahead_loop
    use pacing, only: is_due, timer
    use partitions, only: center_on_means, center_on_plain_means, has_empty_cluster, partition
    use quick_lookahead, only: quick_lookahead_loop
    use status, only: converged, empty_cluster, iteration_limit, paused, run_progress
    use summing, only: sum_rows
    use targets, only: adopt_targets, drop_target, freeze_factors, list_contenders, &
        note_mass, target_stands
    use transfer_checks, only: check_turns
    use transfer_states, only: assigning, between_iterations, enter_phase, optimal_transfer, &
        quick_transfer, summing_rows, transfer_state
    use transfers, only: can_leave, is_real_gain, joining_factor, saving_of, transfer_row
    use tuning, only: idle_turn_cost, idle_turn_cost_per_column
    implicit none (type, external)
    private
    public :: kmns

    !> Means can also wander without ever repeating. R gives up on a stage after these sweeps.
    integer(int64), parameter :: most_running_sweeps = 50, most_running_iterations = 1000

contains

    !> Goes on until the run converges, completes iteration `limit`, or is due to pause.
    integer function kmns(self, clusters, finder, data, progress, limit, clock) result(ifault)
        type(transfer_state), intent(inout), target :: self
        type(partition), intent(inout), target :: clusters
        type(center_finder), intent(inout), target :: finder
        type(dataset), intent(in) :: data
        type(run_progress), intent(inout) :: progress
        integer(int64), intent(in) :: limit
        type(timer), intent(inout) :: clock

        type(first_choice_loop) :: choices

        ifault = paused
        do while (ifault == paused)
            select case (self%phase)
            case (assigning)
                choices = first_choice_loop(state=self, clusters=clusters, finder=finder, data=data)
                if (.not. resume_loop(choices, self%cursor, data%rows, chunk_size(data%rows, &
                    data%columns, clusters%count, finder%threads), finder%threads, clock)) return
                call enter_phase(self, summing_rows)
            case (summing_rows)
                if (.not. sum_rows(clusters%totals, data, clusters%labels, self%cursor, &
                    finder%threads, clock)) return
                if (has_empty_cluster(clusters)) then
                    ifault = empty_cluster
                else if (self%exact) then
                    call center_on_means(clusters, finder%drift, data, .false., finder%threads)
                else
                    call center_on_plain_means(clusters, finder%drift)
                end if
                call enter_phase(self, self%interrupted)
            case (between_iterations)
                if (progress%iteration >= limit) then
                    ifault = iteration_limit
                else if (.not. escapes_cycle(self, clusters, progress, ifault)) then
                    progress = run_progress(iteration=progress%iteration + 1, moved=0)
                    call count_pass(finder)
                    call enter_phase(self, optimal_transfer)
                end if
            case (optimal_transfer)
                call optra(self, clusters, finder, data, progress, ifault)
            case default
                call qtran(self, clusters, finder, data, progress, ifault)
            end select
            if (is_due(clock)) return
        end do
    end function kmns

    !> At the start of a pass: if rounding may be keeping the run going, interrupts it to turn to
    !> exact sums, and says so.
    logical function escapes_cycle(self, clusters, progress, ifault) result(escapes)
        type(transfer_state), intent(inout) :: self
        type(partition), intent(in) :: clusters
        type(run_progress), intent(in) :: progress
        integer, intent(inout) :: ifault

        escapes = has_repeated(self%watch, self%phase, clusters%centers, clusters%labels, &
            self%second)
        if (clusters%follows_sums) then
            if (escapes) ifault = converged  ! Gains too small even for exact sums
            return
        end if
        if (self%phase == quick_transfer) then
            escapes = escapes .or. self%sweeps >= most_running_sweeps
        else
            escapes = escapes .or. progress%iteration >= most_running_iterations
        end if
        if (.not. escapes) return
        self%exact = .true.
        self%interrupted = self%phase
        call start_watch(self%watch)
        call enter_phase(self, summing_rows)
    end function escapes_cycle

    !> The next block of the optimal-transfer stage (AS 136.1), in which each row in turn moves to
    !> the cluster that lowers the sum of squares the most, if any does.
    subroutine optra(self, clusters, finder, data, progress, ifault)
        type(transfer_state), intent(inout), target :: self
        type(partition), intent(inout), target :: clusters
        type(center_finder), intent(inout), target :: finder
        type(dataset), intent(in) :: data
        type(run_progress), intent(inout) :: progress
        integer, intent(inout) :: ifault

        type(optimal_lookahead_loop) :: lookahead
        integer(int64) :: row

        call open_block(self, clusters, finder, data, &
            data%rows - self%cursor - max(0_int64, self%optimal_steps - self%idle_since))
        call freeze_factors(self, clusters, finder)
        lookahead = optimal_lookahead_loop(state=self, clusters=clusters, finder=finder, data=data)
        call look_ahead(lookahead)
        row = self%cursor
        if (checked) call check_turns(self, clusters, finder, data, row)
        do while (next_due_row(self, clusters, finder%drift, row))
            call try_every_cluster(self, clusters, finder, data, progress, row)
            self%block%targets(row - self%block%first + 1) = self%second(row)
            if (checked) call check_turns(self, clusters, finder, data, row)
        end do
        call adopt_targets(self)
        self%cursor = self%block%last

        if (self%optimal_steps + self%cursor == self%idle_since + data%rows) then
            ifault = converged
        else if (self%cursor == data%rows) then
            self%exclusions = 2
            self%steps = self%steps + data%rows
            self%optimal_steps = self%optimal_steps + data%rows
            self%last_transfer = self%steps
            self%sweeps = 0
            call count_pass(finder)
            call enter_phase(self, quick_transfer)
        end if
    end subroutine optra

    subroutine try_every_cluster(self, clusters, finder, data, progress, row)
        type(transfer_state), intent(inout) :: self
        type(partition), intent(inout) :: clusters
        type(center_finder), intent(inout) :: finder
        type(dataset), intent(in) :: data
        type(run_progress), intent(inout) :: progress
        integer(int64), intent(in) :: row

        real(dp) :: weight, saving, least_cost
        integer :: own, target, best, count, entry
        logical :: stands, gains, close_call

        weight = weight_of(data, row)
        own = clusters%labels(row)
        if (.not. can_leave(clusters, own, weight)) then
            call drop_target(self, finder, row, self%second(row))
            return
        end if

        target = self%block%targets(row - self%block%first + 1)
        stands = is_open(target) .and. target_stands(self, clusters, finder, data, row, target)
        if (stands .and. certainly_stays(self, finder%drift, row, own, target)) then
            self%second(row) = target
            return
        end if

        ! Quick distances serve, unless some comparison of them is too close to call.
        call list_clusters()
        call compare_clusters()
        if (close_call) then
            call exact_squares(data, row, clusters%centers, self%listed(:count), self%squares)
            call compare_clusters()
        end if
        call drop_target(self, finder, row, best)
        self%second(row) = best

        if (.not. gains) return
        if (.not. is_real_gain(clusters, data, row, best, saving, least_cost)) return
        call swap(self, clusters, finder, data, progress, row, &
            live_until=self%optimal_steps + row + data%rows)
        call note_mass(self, clusters, finder, own)
        if (data%spherical) call note_mass(self, clusters, finder, best)  ! A row can shorten a sum
        self%idle_since = self%optimal_steps + row
    contains
        !> Beyond its second choice, a row tries a cluster only if that or its own is live.
        logical function is_open(cluster)
            integer, intent(in) :: cluster

            is_open = cluster == self%second(row) .or. &
                self%optimal_steps + row < max(self%live_until(own), self%live_until(cluster))
        end function is_open

        real(dp) function cost_of(cluster, square)
            integer, intent(in) :: cluster
            real(dp), intent(in) :: square

            cost_of = square * joining_factor(clusters, data, row, cluster, square)
        end function cost_of

        !> The paper's comparison: the second choice first, then the others in order.
        subroutine compare_clusters()
            real(dp) :: factor

            best = self%second(row)
            least_cost = cost_of(best, self%squares(2))
            close_call = .false.
            do entry = 3, count
                factor = joining_factor(clusters, data, row, self%listed(entry), &
                    self%squares(entry))
                if (.not. is_close_call(least_cost, self%squares(entry) * factor)) cycle
                if (is_close_call(self%squares(entry) * factor, least_cost)) close_call = .true.
                if (self%squares(entry) < least_cost / factor) then
                    best = self%listed(entry)
                    least_cost = self%squares(entry) * factor
                end if
            end do
            saving = saving_of(clusters, data, row, self%squares(1))
            gains = least_cost < saving
            if (is_close_call(min(least_cost, saving), max(least_cost, saving))) close_call = .true.
        end subroutine compare_clusters

        !> Lists the row's own cluster, its second choice, and the open ones that may be better,
        !> with quick distances.
        subroutine list_clusters()
            real(dp) :: to_target
            integer :: contenders

            self%listed(1:3) = [own, self%second(row), target]
            self%squares(1) = quick_square(data, row, clusters%centers(:, own))
            self%squares(2) = quick_square(data, row, clusters%centers(:, self%second(row)))
            if (.not. is_open(target)) target = self%second(row)
            to_target = self%squares(2)
            if (target /= self%second(row)) then
                to_target = quick_square(data, row, clusters%centers(:, target))
            end if
            contenders = 1
            if (.not. stands) then
                call list_contenders(self%block, clusters, finder, row, weight, &
                    min(cost_of(target, to_target), cost_of(self%second(row), self%squares(2))), &
                    self%listed(3:), contenders)
            end if
            count = 2
            do entry = 3, contenders + 2
                associate (cluster => self%listed(entry))
                    if (cluster == own .or. cluster == self%second(row)) cycle
                    if (.not. is_open(cluster)) cycle
                    count = count + 1
                    self%listed(count) = cluster
                    self%squares(count) = to_target
                    if (cluster == target) cycle
                    self%squares(count) = quick_square(data, row, clusters%centers(:, cluster))
                end associate
            end do
        end subroutine list_clusters
    end subroutine try_every_cluster

    !> The next block of the quick-transfer stage (AS 136.2), in which rows swap with their second
    !> choices, sweep after sweep, until a whole round of them has stayed.
    subroutine qtran(self, clusters, finder, data, progress, ifault)
        type(transfer_state), intent(inout), target :: self
        type(partition), intent(inout), target :: clusters
        type(center_finder), intent(inout), target :: finder
        type(dataset), intent(in) :: data
        type(run_progress), intent(inout) :: progress
        integer, intent(inout) :: ifault

        type(quick_lookahead_loop) :: lookahead
        integer(int64) :: row

        if (self%cursor == 0) then
            if (escapes_cycle(self, clusters, progress, ifault)) return
        end if
        call open_block(self, clusters, finder, data, data%rows - self%cursor)
        lookahead = quick_lookahead_loop(state=self, clusters=clusters, finder=finder, data=data)
        call look_ahead(lookahead)
        row = self%cursor
        if (checked) call check_turns(self, clusters, finder, data, row)
        do while (next_due_row(self, clusters, finder%drift, row))
            call try_second_choice(self, clusters, finder, data, progress, row)
            if (checked) call check_turns(self, clusters, finder, data, row)
        end do
        self%cursor = self%block%last

        if (self%steps + self%cursor >= self%last_transfer + data%rows) then
            ! With two clusters, every row's second choice was its only one.
            if (clusters%count == 2) ifault = converged
            self%steps = self%steps + data%rows
            call enter_phase(self, between_iterations)
        else if (self%cursor == data%rows) then
            self%steps = self%steps + data%rows
            self%sweeps = self%sweeps + 1
            call enter_phase(self, quick_transfer)
        end if
    end subroutine qtran

    subroutine try_second_choice(self, clusters, finder, data, progress, row)
        type(transfer_state), intent(inout) :: self
        type(partition), intent(inout) :: clusters
        type(center_finder), intent(inout) :: finder
        type(dataset), intent(in) :: data
        type(run_progress), intent(inout) :: progress
        integer(int64), intent(in) :: row

        real(dp) :: weight, squares(2), saving, factor, break_even
        integer :: own, second

        weight = weight_of(data, row)
        own = clusters%labels(row)
        second = self%second(row)
        if (.not. can_leave(clusters, own, weight)) return
        ! Neither cluster has changed since the row's last turn.
        if (self%steps + row >= max(self%updated_at(own), self%updated_at(second)) &
            + data%rows) return

        squares(1) = quick_square(data, row, clusters%centers(:, own))
        squares(2) = quick_square(data, row, clusters%centers(:, second))
        call find_break_even()
        if (is_close_call(min(squares(2), break_even), max(squares(2), break_even))) then
            call exact_squares(data, row, clusters%centers, [own, second], squares)
            call find_break_even()
        end if
        if (.not. squares(2) < break_even) then
            self%block%wasted = self%block%wasted + idle_turn_cost &
                + idle_turn_cost_per_column * data%columns
        else if (is_real_gain(clusters, data, row, second, saving, squares(2) * factor)) then
            call swap(self, clusters, finder, data, progress, row, &
            live_until=self%optimal_steps + data%rows + 1)
            self%idle_since = self%optimal_steps
            self%last_transfer = self%steps + row
        end if
    contains
        !> The squared distance to the second choice at which a swap gains nothing.
        subroutine find_break_even()
            saving = saving_of(clusters, data, row, squares(1))
            factor = joining_factor(clusters, data, row, second, squares(2))
            break_even = saving / factor
        end subroutine find_break_even
    end subroutine try_second_choice

    !> Moves a row to its second choice, and records that both clusters have changed.
    subroutine swap(self, clusters, finder, data, progress, row, live_until)
        type(transfer_state), intent(inout) :: self
        type(partition), intent(inout) :: clusters
        type(center_finder), intent(inout) :: finder
        type(dataset), intent(in) :: data
        type(run_progress), intent(inout) :: progress
        integer(int64), intent(in) :: row, live_until

        integer :: pair(2), side

        pair = [self%second(row), clusters%labels(row)]
        call transfer_row(clusters, finder%drift, data, row, pair(1))
        progress%moved = progress%moved + 1
        self%second(row) = pair(2)
        self%margins(row) = 0
        self%to_second(row) = far_away
        do side = 1, 2
            self%updated_at(pair(side)) = self%steps + row
            self%live_until(pair(side)) = live_until
            call note_change(self, clusters, finder%drift, pair(side))
        end do
    end subroutine swap
end module hartigan_wong
