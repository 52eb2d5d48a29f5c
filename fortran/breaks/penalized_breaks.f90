!> Divides points on a line so as to minimise the inertia plus a penalty for each cluster.
!>
!> Edge j follows point j, and gaps(j) is the distance across it. The least total up to edge j is
!>
!>     totals(j) = min over i < j of totals(i) + inertia(points i + 1 to j) + penalty
!>
!> and the best i, previous(j), never falls as j rises. Nor do the totals. So once they are known up
!> to an edge, no later edge can offer less than its total plus the penalty, and every edge that the
!> known ones serve within that cap is settled in one wave. A wave's clusters all span the same
!> edge, so each is two stretches that start there. Its totals exceed that edge's by at most the
!> penalty, so the rounding of some far costlier cluster can never mislead the search.
module penalized_breaks
    use kinds, only: dp, int64
    use pacing, only: is_due, timer
    use stretches, only: extend, joining_cost, stretch
    implicit none (type, external)
    private
    public :: find_totals, trace_back

    !> What is kept for each edge about the stretch between it and the start of the wave.
    integer, parameter :: its_weight = 1, its_distance = 2, its_cost = 3

contains

    !> Goes on until `known`, the last settled edge, is the last of all, or a pause is due. The wave
    !> in hand ends at `last`, and next settles the odd multiples of `stride`. All start at 0.
    subroutine find_totals(m, gaps, weights, penalty, totals, previous, sides, known, last, &
        stride, clock)
        integer(int64), intent(in) :: m
        real(dp), intent(in) :: gaps(0:m), weights(m), penalty
        real(dp), intent(inout) :: totals(0:m), sides(3, 0:m)
        integer(int64), intent(inout) :: previous(0:m), known, last, stride
        type(timer), intent(inout) :: clock

        totals(0) = 0
        previous(0) = 0
        do while (known < m)
            if (stride == 0) then
                call measure_behind()
                call measure_ahead()
                stride = ibset(0_int64, 63 - leadz(last - known))
            else
                call settle_between()
                stride = stride / 2
                if (stride == 0) known = last
            end if
            if (is_due(clock)) return
        end do
    contains
        !> The origin is the first point after the known edges.
        subroutine measure_behind()
            type(stretch) :: points
            integer(int64) :: i

            sides(:, known) = [0.0_dp, 0.0_dp, totals(known)]
            do i = known - 1, previous(known), -1
                call extend(points, gaps(i + 1), weights(i + 1))
                sides(:, i) = [points%weight, points%from_origin, totals(i) + points%inertia]
            end do
        end subroutine measure_behind

        !> An edge is over the cap if the new points alone cost more than the penalty.
        subroutine measure_ahead()
            type(stretch) :: points
            integer(int64) :: j

            do j = known + 1, m
                call extend(points, merge(gaps(j - 1), 0.0_dp, j > known + 1), weights(j))
                if (points%inertia > penalty) exit
                sides(:, j) = [points%weight, points%from_origin, points%inertia]
            end do
            last = j - 1
        end subroutine measure_ahead

        !> Each edge's choice lies between those of its settled neighbours.
        subroutine settle_between()
            integer(int64) :: i, j, highest, best
            real(dp) :: least, total

            do j = known + stride, last, 2 * stride
                highest = known
                if (j + stride <= last) highest = previous(j + stride)
                best = highest
                least = huge(least)
                do i = previous(j - stride), highest
                    total = sides(its_cost, i) + joining_cost(sides(its_weight, i), &
                        sides(its_weight, j), sides(its_distance, i) + sides(its_distance, j))
                    best = merge(i, best, total < least)
                    least = min(total, least)
                end do
                least = least + sides(its_cost, j)
                if (j + stride > last .and. least > totals(known)) then
                    last = j - 1
                else
                    totals(j) = least + penalty
                    previous(j) = best
                end if
            end do
        end subroutine settle_between
    end subroutine find_totals

    !> Lists the edges of the best clusters from the last to edge 0, and sums their inertia afresh,
    !> since the penalties may have swamped it in the totals.
    subroutine trace_back(m, gaps, weights, previous, edges, clusters, inertia)
        integer(int64), intent(in) :: m, previous(0:m)
        real(dp), intent(in) :: gaps(0:m), weights(m)
        integer(int64), intent(inout) :: edges(0:m)
        integer(int64), intent(out) :: clusters
        real(dp), intent(out) :: inertia

        type(stretch) :: points
        integer(int64) :: i

        clusters = 0
        inertia = 0
        edges(0) = m
        do while (edges(clusters) > 0)
            points = stretch()
            do i = edges(clusters), previous(edges(clusters)) + 1, -1
                call extend(points, gaps(i), weights(i))
            end do
            inertia = inertia + points%inertia
            edges(clusters + 1) = previous(edges(clusters))
            clusters = clusters + 1
        end do
    end subroutine trace_back
end module penalized_breaks
