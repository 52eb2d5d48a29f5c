!> The steps of the exact fit of one column.
module breaks_entries
    use kinds, only: dp, int32, int64
    use pacing, only: next_pause, timer
    use penalized_breaks, only: find_totals, trace_back
    use sorted_values, only: merge_repeats, sort_by_digit, sum_cells
    use tuning, only: digit_bits
    implicit none (type, external)
    public

contains

    !> Call again, from the new arrays if `moved`, until `shift` has gone from 0 to 64 or more.
    subroutine sort_further(values, weights, new_values, new_weights, shift, moved, n)
        !f2py threadsafe
        !f2py intent(in, out) shift
        integer(int64), intent(in) :: n
        real(dp), intent(in) :: values(n), weights(n)
        real(dp), intent(inout) :: new_values(n), new_weights(n)
        integer(int32), intent(inout) :: shift
        integer(int32), intent(out) :: moved

        moved = merge(1, 0, sort_by_digit(values, weights, shift, new_values, new_weights))
        shift = shift + digit_bits
    end subroutine sort_further

    subroutine keep_distinct(values, weights, count, n)
        !f2py threadsafe
        integer(int64), intent(in) :: n
        real(dp), intent(inout) :: values(n), weights(n)
        integer(int64), intent(out) :: count

        count = merge_repeats(values, weights)
    end subroutine keep_distinct

    subroutine measure_cells(values, weights, edges, cell_weights, below, above, n, ne, m)
        !f2py threadsafe
        integer(int64), intent(in) :: n, ne, m
        real(dp), intent(in) :: values(n), weights(n)
        integer(int64), intent(in) :: edges(ne)
        real(dp), intent(inout) :: cell_weights(m), below(m), above(m)

        call sum_cells(values, weights, edges, cell_weights, below, above)
    end subroutine measure_cells

    !> The cursors start at 0. Call again until the first reaches m.
    subroutine penalized_totals(gaps, weights, penalty, totals, previous, sides, cursors, ne, m)
        !f2py threadsafe
        integer(int64), intent(in) :: ne, m
        real(dp), intent(in) :: gaps(ne), weights(m), penalty
        real(dp), intent(inout) :: totals(ne), sides(3, ne)
        integer(int64), intent(inout) :: previous(ne), cursors(3)

        type(timer) :: clock

        clock = next_pause()
        call find_totals(m, gaps, weights, penalty, totals, previous, sides, cursors(1), &
            cursors(2), cursors(3), clock)
    end subroutine penalized_totals

    subroutine trace_clusters(gaps, weights, previous, edges, clusters, inertia, ne, m)
        !f2py threadsafe
        integer(int64), intent(in) :: ne, m
        real(dp), intent(in) :: gaps(ne), weights(m)
        integer(int64), intent(in) :: previous(ne)
        integer(int64), intent(inout) :: edges(ne)
        integer(int64), intent(out) :: clusters
        real(dp), intent(out) :: inertia

        call trace_back(m, gaps, weights, previous, edges, clusters, inertia)
    end subroutine trace_clusters
end module breaks_entries
