!> Which swap to try next, and which clusters it will disturb.
module swap_choices
    use datasets, only: dataset, weight_of
    use decisions, only: insert_sorted
    use distances, only: quick_square
    use kinds, only: dp, int64
    use neighborhoods, only: can_spare, most_neighbors
    use swap_states, only: square_between_centers, swap_state
    use tuning, only: nearby_ranks, nearby_share, penalty_per_try
    implicit none (type, external)
    private
    public :: choose_swap, costly_row, list_neighbors

    type, public :: swap
        integer :: enlarged  !< The cluster that gains a centre
        integer :: removed   !< That which loses its own or, if negative, the rank of a neighbour
        real(dp) :: draw     !< Picks the row for the new centre, unless it is promising
        logical :: is_promising = .false.  !< If the split should outweigh the merge
    end type swap

contains

    !> Takes the centre that is cheapest to merge to the best cluster to split. A try counts against
    !> its clusters, so that others get a turn. Once missed clusters have been mended, the gains
    !> that are left come mostly from rearranging neighbours.
    function choose_swap(state, same_round, is_mending) result(move)
        type(swap_state), intent(inout) :: state
        type(swap), intent(in) :: same_round(:)
        logical, intent(in) :: is_mending
        type(swap) :: move

        real(dp) :: best, priority, gain
        integer :: cluster

        best = -1
        move%enlarged = 1
        do cluster = 1, state%count
            priority = state%split_gains(cluster) / (1 + penalty_per_try &
                * state%additions(cluster))**2
            if (.not. priority > best) cycle
            if (is_taken(cluster)) cycle
            move%enlarged = cluster
            best = priority
        end do
        state%additions(move%enlarged) = state%additions(move%enlarged) + 1
        gain = best
        move%draw = uniform(state%stream)
        move%removed = 0
        best = huge(best)
        do cluster = 1, state%count
            priority = state%merge_costs(cluster) * (1 + penalty_per_try &
                * state%removals(cluster))**2
            if (.not. priority < best .or. cluster == move%enlarged) cycle
            if (is_taken(cluster)) cycle
            move%removed = cluster
            best = priority
        end do
        move%is_promising = gain > best
        if (uniform(state%stream) < merge(0.0_dp, nearby_share, is_mending &
            .or. move%is_promising)) move%removed = 0
        if (move%removed > 0) then
            state%removals(move%removed) = state%removals(move%removed) + 1
        else
            move%removed = -1 - int(uniform(state%stream) * min(nearby_ranks, state%count - 1))
        end if
    contains
        !> With few clusters, a round's tries overlap whatever they are.
        logical function is_taken(cluster)
            integer, intent(in) :: cluster

            is_taken = state%count > most_neighbors &
                .and. any(same_round%enlarged == cluster .or. same_round%removed == cluster)
        end function is_taken
    end function choose_swap

    !> The next number in [0, 1) from Marsaglia's xorshift generator (2003).
    real(dp) function uniform(stream)
        integer(int64), intent(inout) :: stream

        stream = ieor(stream, shiftl(stream, 13))
        stream = ieor(stream, shiftr(stream, 7))
        stream = ieor(stream, shiftl(stream, 17))
        uniform = shiftr(stream, 11) * 2.0_dp**(-53)
    end function uniform

    !> A row of the enlarged cluster, drawn in proportion to cost, or 0 if none can be spared.
    pure integer function costly_row(state, data, move) result(row)
        type(swap_state), intent(in) :: state
        type(dataset), intent(in) :: data
        type(swap), intent(in) :: move

        real(dp) :: left, weight

        row = state%split_seeds(move%enlarged)
        if (move%is_promising .and. can_spare(state%weights(move%enlarged), weight_of(data, &
            int(row, int64)))) return
        left = move%draw * state%inertias(move%enlarged)
        row = state%first(move%enlarged)
        do while (row > 0)
            weight = weight_of(data, int(row, int64))
            left = left - weight * quick_square(data, int(row, int64), state%centers(:, &
                move%enlarged))
            if (left < 0 .and. can_spare(state%weights(move%enlarged), weight)) return
            row = state%next(row)
        end do
    end function costly_row

    !> The clusters nearest to either end of a swap, and the removed one's place among them.
    pure subroutine list_neighbors(state, move, clusters, count, removed)
        type(swap_state), intent(in) :: state
        type(swap), intent(in) :: move
        integer, intent(out) :: clusters(:), count, removed

        integer :: near(most_neighbors, 2), rank, side

        near = 0
        call list_nearest(move%enlarged, near(:size(clusters), 1))
        if (move%removed > 0) call list_nearest(move%removed, near(:size(clusters), 2))
        removed = merge(2, 1 - move%removed, move%removed > 0)
        count = 0
        do rank = 1, size(clusters)
            do side = 1, 2
                if (near(rank, side) == 0 .or. any(clusters(:count) == near(rank, side))) cycle
                count = count + 1
                clusters(count) = near(rank, side)
                if (count == size(clusters)) return
            end do
        end do
    contains
        pure subroutine list_nearest(center, nearest)
            integer, intent(in) :: center
            integer, intent(inout), contiguous :: nearest(:)

            real(dp) :: squares(most_neighbors), square
            integer :: cluster

            squares = huge(square)
            do cluster = 1, state%count
                square = merge(-1.0_dp, square_between_centers(state, cluster, center), cluster &
                    == center)
                if (cluster > size(nearest) .and. square >= squares(size(nearest))) cycle
                call insert_sorted(square, cluster, min(cluster, size(nearest)), cluster &
                    <= size(nearest), nearest, squares)
            end do
        end subroutine list_nearest
    end subroutine list_neighbors
end module swap_choices
