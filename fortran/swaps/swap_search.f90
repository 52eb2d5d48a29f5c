!> Escapes local optima by swaps (Kanungo et al. 2004, Fränti 2018): one centre is removed where it
!> is little missed, and added where the cost is high. Only the clusters near either place are
!> settled, and the swap is kept if their inertia has fallen.
!>
!> Threads make a round of tries from one state. Those that gain are then kept in order of gain,
!> unless they share a cluster, so the result does not depend on the threads.
module swap_search
    use arenas, only: arena
    use datasets, only: dataset
    use kinds, only: dp, int64
    use loops, only: loop, loop_chunk, resume_loop, run_loop
    use neighborhoods, only: copy_clusters, lay_out_neighborhood, measure_afresh, most_neighbors, &
        neighborhood, settle, swap_center
    use pacing, only: is_due, timer
    use splits, only: estimate_split
    use swap_choices, only: choose_swap, costly_row, list_neighbors, swap
    use swap_states, only: lay_out_swap_state, link_row, swap_state, ward_cost
    use tuning, only: chosen, first_mending_tries, mending_gain, mending_overrun, mends_per_try, &
        path_block, promising_overrun, row_cost_in_columns, tried_values, worthwhile_gain
    implicit none (type, external)
    private
    public :: lay_out_search, search_swaps

    integer, parameter :: tries_in_a_round = 4
    integer, parameter :: chosen_only = 1, under_way = 2, over = 3  !< The stages of a try

    !> When to stop. A swap *mends* if it gains as much as finding a missed cluster does.
    type, public :: swap_effort
        integer(int64) :: patience  !< Failed tries in a row
        integer(int64) :: visits    !< To rows. Mending may take several times as many
        integer :: neighbors        !< Clusters that a try settles
    end type swap_effort

    type, extends(loop), public :: swap_searcher
        type(dataset) :: data
        type(swap_effort) :: effort
        type(swap_state) :: state
        ! By try of a round
        type(swap) :: swaps(tries_in_a_round)
        type(neighborhood) :: around(tries_in_a_round)
        real(dp) :: gains(tries_in_a_round)
        integer :: stages(tries_in_a_round) = over
        integer, dimension(tries_in_a_round) :: rows, lanes  !< Of the new centre
        integer(int64) :: surveyed = 0  !< Clusters whose splits have been estimated
        integer(int64) :: tries = 0, mends = 0
        integer(int64) :: foreseen = 0  !< Promising swaps that were kept
        integer(int64) :: last_gain = 0, last_mend = 0  !< Tries until then
    contains
        procedure :: body => make_try
    end type swap_searcher

    type, extends(loop) :: split_survey
        type(swap_searcher), pointer :: search => null()
    contains
        procedure :: body => survey_clusters
    end type split_survey

contains

    subroutine lay_out_search(self, memory, rows, columns, count)
        type(swap_searcher), intent(out) :: self
        type(arena), intent(inout) :: memory
        integer, intent(in) :: rows, columns, count

        integer :: try

        call lay_out_swap_state(self%state, memory, rows, columns, count)
        do try = 1, tries_in_a_round
            call lay_out_neighborhood(self%around(try), memory, rows, columns)
        end do
    end subroutine lay_out_search

    !> Goes on until a pause is due, and says whether the search is over.
    logical function search_swaps(self, threads, clock) result(complete)
        type(swap_searcher), intent(inout), target :: self
        integer, intent(in) :: threads
        type(timer), intent(inout) :: clock

        type(split_survey) :: survey
        integer :: try

        complete = .false.
        survey%search => self
        if (.not. resume_loop(survey, self%surveyed, int(self%state%count, int64), 4, &
            min(threads, tries_in_a_round), clock)) return
        do
            if (all(self%stages == over)) then
                do try = 1, tries_in_a_round
                    self%swaps(try) = choose_swap(self%state, self%swaps(:try - 1), is_mending())
                end do
                self%stages = chosen_only
            end if
            call run_loop(self, 1_int64, int(tries_in_a_round, int64), 1, threads)
            if (all(self%stages == over)) then
                self%tries = self%tries + tries_in_a_round
                call keep_gains(self)
                complete = self%tries - self%last_gain >= self%effort%patience &
                    .or. self%tries >= first_mending_tries .and. sum(self%around%visits) &
                    / overrun() >= self%effort%visits
            end if
            if (complete) return
            if (is_due(clock)) return
        end do
    contains
        logical function is_mending()
            is_mending = self%tries - self%last_mend &
                < first_mending_tries + self%mends / mends_per_try
        end function is_mending

        integer function overrun()
            overrun = merge(promising_overrun, 1, self%swaps(1)%is_promising)
            if (is_mending()) overrun = merge(mending_overrun, promising_overrun, self%mends > 0)
        end function overrun
    end function search_swaps

    subroutine survey_clusters(self, chunk)
        class(split_survey), intent(inout) :: self
        type(loop_chunk), intent(in) :: chunk

        integer :: cluster

        do cluster = int(chunk%first), int(chunk%last)
            call estimate_split(self%search%state, self%search%data, cluster, &
                self%search%around(chunk%thread)%panel)
        end do
    end subroutine survey_clusters

    !> Goes on with a try for a few milliseconds at most.
    subroutine make_try(self, chunk)
        class(swap_searcher), intent(inout) :: self
        type(loop_chunk), intent(in) :: chunk

        real(dp) :: before
        integer :: clusters(most_neighbors), count, turns

        associate (move => self%swaps(chunk%first), around => self%around(chunk%first), &
                gain => self%gains(chunk%first), stage => self%stages(chunk%first), &
                row => self%rows(chunk%first), lane => self%lanes(chunk%first), &
                state => self%state, data => self%data)
            if (stage == chosen_only) then
                gain = 0
                around%visits = around%visits + 2 * state%count  ! For listing the neighbours
                row = costly_row(state, data, move)
                stage = merge(under_way, over, row > 0)
                if (stage == over) return
                call list_neighbors(state, move, clusters(:self%effort%neighbors), count, lane)
                call copy_clusters(around, state, clusters(:count))
            end if
            if (stage == over) return
            turns = max(1, chosen(path_block, tried_values / (data%columns + row_cost_in_columns)))
            if (around%pass == 0) then
                if (.not. swap_center(around, data, lane, row, turns)) return
            end if
            before = sum(state%inertias(around%clusters(:around%count)))
            if (.not. settle(around, data, before, turns)) return
            stage = over
            if (.not. sum(around%inertias) < before * (1 - 1.0e-9_dp)) return
            call measure_afresh(around, data)
            gain = before - sum(around%inertias)
        end associate
    end subroutine make_try

    subroutine keep_gains(self)
        type(swap_searcher), intent(inout) :: self

        real(dp) :: typical
        integer :: best, try, lane

        do while (any(self%gains > 0))
            best = maxloc(self%gains, dim=1, mask=self%gains > 0)
            call adopt(self%state, self%data, self%around(best))
            if (self%swaps(best)%is_promising) self%foreseen = self%foreseen + 1
            typical = sum(self%state%inertias) / self%state%count
            if (self%gains(best) > worthwhile_gain * typical) self%last_gain = self%tries
            if (self%gains(best) > mending_gain * typical) then
                self%last_mend = self%tries
                self%mends = self%mends + 1
            end if
            do try = 1, tries_in_a_round
                if (.not. self%gains(try) > 0) cycle
                associate (kept => self%around(best), other => self%around(try))
                    do lane = 1, other%count
                        if (all(kept%clusters(:kept%count) /= other%clusters(lane))) cycle
                        self%gains(try) = 0
                    end do
                end associate
            end do
        end do
    end subroutine keep_gains

    subroutine adopt(state, data, around)
        type(swap_state), intent(inout) :: state
        type(dataset), intent(in) :: data
        type(neighborhood), intent(inout) :: around  !< Its panel serves as scratch

        real(dp), parameter :: large_change = 0.1_dp  ! Past tries then say little
        real(dp) :: cost
        integer :: entry, lane, other
        logical :: is_changed(most_neighbors), has_seed(most_neighbors)

        do lane = 1, around%count
            associate (cluster => around%clusters(lane), weight => around%weights(lane))
                is_changed(lane) = abs(weight - state%weights(cluster)) > large_change * weight &
                    .or. abs(around%inertias(lane) - state%inertias(cluster)) > large_change &
                    * around%inertias(lane)
                if (is_changed(lane)) then
                    state%additions(cluster) = minval(state%additions)
                    state%removals(cluster) = minval(state%removals)
                end if
                state%first(cluster) = 0
                state%centers(:, cluster) = around%means(:, lane)
                state%weights(cluster) = weight
                state%inertias(cluster) = around%inertias(lane)
                state%merge_costs(cluster) = huge(cost)
            end associate
        end do
        has_seed = .false.
        do entry = around%length, 1, -1
            lane = around%lanes(entry)
            call link_row(state, around%rows(entry), around%clusters(lane))
            if (around%rows(entry) == state%split_seeds(around%clusters(lane))) has_seed(lane) &
                = .true.
        end do
        do lane = 1, around%count
            if (is_changed(lane) .or. .not. has_seed(lane)) call estimate_split(state, data, &
                around%clusters(lane), around%panel)
            do other = 1, lane - 1
                associate (pair => around%clusters([lane, other]))
                    cost = ward_cost(state, pair(1), pair(2))
                    state%merge_costs(pair) = min(state%merge_costs(pair), cost)
                end associate
            end do
        end do
    end subroutine adopt
end module swap_search
