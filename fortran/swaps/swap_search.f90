!> Escapes local optima by swaps (Kanungo et al. 2004, Fränti 2018): one centre is removed where it
!> is little missed, and added where the cost is high. Only the clusters near either place are
!> settled, and the swap is kept if their inertia has fallen.
!>
!> Threads make a round of tries from one state. Those that gain are then kept in order of gain,
!> unless they share a cluster, so the result does not depend on the threads.
module swap_search
    use arenas, only: arena
    use datasets, only: dataset, weight_of
    use decisions, only: insert_sorted
    use distances, only: quick_square, quick_square_between
    use kinds, only: dp, int64
    use loops, only: loop, loop_chunk, run_loop
    use neighborhoods, only: copy_clusters, lay_out_neighborhood, measure_afresh, most_neighbors, &
        neighborhood, settle, swap_center
    use pacing, only: is_due, timer
    use swap_states, only: lay_out_swap_state, link_row, swap_state, uniform
    use tuning, only: knob
    implicit none (type, external)
    private
    public :: lay_out_search, start_search, search_swaps, read_labels

    integer, parameter :: tries_in_a_round = 4

    type :: swap_try
        integer :: removed, enlarged  !< The cluster that loses its centre, and that which gains one
        real(dp) :: draw              !< Picks the row for the new centre
        real(dp) :: gain
        type(neighborhood) :: around
    end type swap_try

    type, extends(loop), public :: swap_searcher
        type(dataset) :: data
        type(swap_state) :: state
        type(swap_try) :: tries(tries_in_a_round)
        integer(int64) :: stream
        integer(int64) :: failures = 0       !< Tries since the last gain
        integer(int64) :: since_mending = 0  !< Tries since a gain as large as a missed cluster's
        integer(int64) :: tried = 0
    contains
        procedure :: body => make_try
    end type swap_searcher

contains

    subroutine lay_out_search(self, memory, rows, columns, count)
        type(swap_searcher), intent(out) :: self
        type(arena), intent(inout) :: memory
        integer, intent(in) :: rows, columns, count

        integer :: try

        call lay_out_swap_state(self%state, memory, rows, columns, count)
        do try = 1, tries_in_a_round
            call lay_out_neighborhood(self%tries(try)%around, memory, rows, columns)
        end do
    end subroutine lay_out_search

    !> Every cluster must have a row, and every row some weight. Clusters count from 0 here.
    subroutine start_search(self, labels, centers, weights, inertias, neighbors, seed)
        type(swap_searcher), intent(inout) :: self
        integer, intent(in) :: labels(:), neighbors(:)
        real(dp), intent(in) :: centers(:, :), weights(:), inertias(:)
        integer(int64), intent(in) :: seed

        integer :: row, cluster

        self%stream = ior(seed, 1_int64)
        associate (state => self%state)
            state%first = 0
            do row = size(labels), 1, -1
                call link_row(state, row, labels(row) + 1)
            end do
            state%centers = centers
            state%weights = weights
            state%inertias = inertias
            state%additions = 0
            state%removals = 0
            do cluster = 1, state%count
                state%merge_costs(cluster) = ward_cost(state, cluster, neighbors(cluster) + 1)
            end do
        end associate
    end subroutine start_search

    !> Goes on until a pause is due, and says whether the search is over: `patience` tries in a row
    !> have failed, or rows have had `visits` and the last few tries have mended nothing.
    logical function search_swaps(self, patience, visits, threads, clock) result(complete)
        type(swap_searcher), intent(inout) :: self
        integer(int64), intent(in) :: patience, visits
        integer, intent(in) :: threads
        type(timer), intent(inout) :: clock

        integer :: try

        do
            do try = 1, tries_in_a_round
                call choose_swap(self%state, self%stream, self%since_mending, self%tries(try))
            end do
            call run_loop(self, 1_int64, int(tries_in_a_round, int64), 1, threads)
            self%failures = self%failures + tries_in_a_round
            self%since_mending = self%since_mending + tries_in_a_round
            self%tried = self%tried + tries_in_a_round
            call keep_gains(self)
            complete = self%failures >= patience .or. self%since_mending >= knob(6) &
                .and. sum(self%tries%around%visits) >= visits
            if (complete) return
            if (is_due(clock)) return
        end do
    end function search_swaps

    !> The likeliest swaps come first. Each try counts against its two clusters.
    subroutine choose_swap(state, stream, since_mending, try)
        type(swap_state), intent(inout) :: state
        integer(int64), intent(inout) :: stream
        integer(int64), intent(in) :: since_mending
        type(swap_try), intent(inout) :: try

        real(dp) :: best, priority
        integer :: cluster

        best = -1
        do cluster = 1, state%count
            priority = state%inertias(cluster) / (1 + knob(7) * state%additions(cluster))
            if (priority > best) try%enlarged = cluster
            best = max(best, priority)
        end do
        best = huge(best)
        try%removed = 1 + mod(try%enlarged, state%count)
        do cluster = 1, state%count
            priority = state%merge_costs(cluster) * (1 + knob(8) * state%removals(cluster))
            if (cluster == try%enlarged .or. .not. priority < best) cycle
            try%removed = cluster
            best = priority
        end do
        if (uniform(stream) < knob(9) .and. since_mending >= knob(6)) then
            try%removed = 0
        else
            state%removals(try%removed) = state%removals(try%removed) + 1
        end if
        state%additions(try%enlarged) = state%additions(try%enlarged) + 1
        try%draw = uniform(stream)
    end subroutine choose_swap

    subroutine make_try(self, chunk)
        class(swap_searcher), intent(inout) :: self
        type(loop_chunk), intent(in) :: chunk

        real(dp) :: before, after
        integer :: clusters(most_neighbors), count, row, lane

        associate (try => self%tries(chunk%first), around => self%tries(chunk%first)%around, &
                state => self%state, data => self%data)
            try%gain = 0
            row = costly_row(state, data, try%enlarged, try%draw)
            if (row == 0) return
            call list_neighbors(state, try%enlarged, try%removed, clusters, count)
            lane = findloc(clusters(:count), try%removed, dim=1)
            if (try%removed == 0) lane = 2 + int(modulo(try%draw * 2**20, 1.0_dp) * min(count - 1, &
                int(knob(10))))
            before = sum(state%inertias(clusters(:count)))
            call copy_clusters(around, state, clusters(:count))
            call swap_center(around, data, lane, row)
            call settle(around, data, before)
            after = sum(around%inertias)
            if (.not. after < before * (1 + knob(14) * modulo(try%draw * 2**30, 1.0_dp))) return
            call measure_afresh(around, data)
            try%gain = before * (1 + knob(14) * modulo(try%draw * 2**30, 1.0_dp)) &
                - sum(around%inertias)
        end associate
    end subroutine make_try

    !> A row of a cluster, drawn in proportion to cost, or 0 if none can be spared.
    integer function costly_row(state, data, cluster, draw) result(row)
        type(swap_state), intent(in) :: state
        type(dataset), intent(in) :: data
        integer, intent(in) :: cluster
        real(dp), intent(in) :: draw

        real(dp) :: left

        left = draw * state%inertias(cluster)
        row = state%first(cluster)
        do while (row > 0)
            associate (weight => weight_of(data, int(row, int64)))
                left = left - weight * quick_square(data, int(row, int64), state%centers(:, &
                    cluster))
                if (left < 0 .and. weight < 0.999_dp * state%weights(cluster)) return
            end associate
            row = state%next(row)
        end do
    end function costly_row

    !> The clusters nearest to either of two, or to the first if the other is 0. They come first.
    pure subroutine list_neighbors(state, one, other, clusters, count)
        type(swap_state), intent(in) :: state
        integer, intent(in) :: one, other
        integer, intent(out) :: clusters(most_neighbors), count

        integer :: near(most_neighbors, 2), rank, side

        near(:, 1) = nearest_to(one)
        near(:, 2) = 0
        if (other > 0) near(:, 2) = nearest_to(other)
        count = 0
        do rank = 1, most_neighbors
            do side = 1, 2
                if (near(rank, side) == 0 .or. any(clusters(:count) == near(rank, side))) cycle
                count = count + 1
                clusters(count) = near(rank, side)
                if (count == int(knob(11))) return
            end do
        end do
    contains
        pure function nearest_to(center) result(nearest)
            integer, intent(in) :: center
            integer :: nearest(most_neighbors)

            real(dp) :: squares(most_neighbors), square
            integer :: cluster, filled

            nearest = 0
            nearest(1) = center
            squares(1) = -1
            filled = 1
            do cluster = 1, state%count
                if (cluster == center) cycle
                square = quick_square_between(size(state%centers, 1), state%centers(:, cluster), &
                    state%centers(:, center))
                call insert_sorted(square, cluster, min(filled + 1, most_neighbors), &
                    filled < most_neighbors, nearest, squares)
                filled = min(filled + 1, most_neighbors)
            end do
        end function nearest_to
    end subroutine list_neighbors

    subroutine keep_gains(self)
        type(swap_searcher), intent(inout) :: self

        real(dp) :: gains(tries_in_a_round), local
        integer :: best, try, lane

        gains = self%tries%gain
        do while (any(gains > 0))
            best = maxloc(gains, dim=1)
            associate (around => self%tries(best)%around)
                local = sum(around%inertias) / around%count
                if (sum(self%state%inertias(around%clusters(:around%count))) &
                    - sum(around%inertias) > knob(12) * local) self%failures = 0
                if (gains(best) > knob(13) * local) self%since_mending = 0
                call adopt(self%state, around)
                do try = 1, tries_in_a_round
                    associate (theirs => self%tries(try)%around%clusters(:self%tries(try)%around%count))
                        do lane = 1, around%count
                            if (any(theirs == around%clusters(lane))) gains(try) = 0
                        end do
                    end associate
                end do
            end associate
        end do
    end subroutine keep_gains

    subroutine adopt(state, around)
        type(swap_state), intent(inout) :: state
        type(neighborhood), intent(in) :: around

        real(dp) :: cost
        integer :: entry, lane, other

        do lane = 1, around%count
            associate (cluster => around%clusters(lane))
                if (abs(around%weights(lane) - state%weights(cluster)) > 0.1_dp &
                        * around%weights(lane)) then
                    state%additions(cluster) = minval(state%additions)
                    state%removals(cluster) = minval(state%removals)
                end if
                state%first(cluster) = 0
                state%centers(:, cluster) = around%means(:, lane)
                state%weights(cluster) = around%weights(lane)
                state%inertias(cluster) = around%inertias(lane)
                state%merge_costs(cluster) = huge(cost)
            end associate
        end do
        do entry = around%length, 1, -1
            call link_row(state, around%rows(entry), around%clusters(around%lanes(entry)))
        end do
        do lane = 2, around%count
            do other = 1, lane - 1
                associate (pair => around%clusters([lane, other]))
                    cost = ward_cost(state, pair(1), pair(2))
                    state%merge_costs(pair) = min(state%merge_costs(pair), cost)
                end associate
            end do
        end do
    end subroutine adopt

    !> What merging two clusters adds to the inertia (Ward 1963).
    pure real(dp) function ward_cost(state, one, other)
        type(swap_state), intent(in) :: state
        integer, intent(in) :: one, other

        ward_cost = state%weights(one) / (state%weights(one) + state%weights(other)) &
            * state%weights(other) * quick_square_between(size(state%centers, 1), state%centers(:, &
            one), state%centers(:, other))
    end function ward_cost

    pure subroutine read_labels(self, labels)
        type(swap_searcher), intent(in) :: self
        integer, intent(out) :: labels(:)

        integer :: cluster, row

        do cluster = 1, self%state%count
            row = self%state%first(cluster)
            do while (row > 0)
                labels(row) = cluster - 1
                row = self%state%next(row)
            end do
        end do
    end subroutine read_labels
end module swap_search
