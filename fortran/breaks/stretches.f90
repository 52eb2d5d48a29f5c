!> The inertia of consecutive points on a line, by the updates of Chan, Golub and LeVeque.
!>
!> Differences of prefix sums would cancel beside an offset, a fill value or a heavy weight. Here
!> points are known only by their gaps and nothing is subtracted, so every error is relative.
module stretches
    use kinds, only: dp
    implicit none (type, external)
    private
    public :: extend, joining_cost

    !> Points that were added one by one, going away from an origin.
    type, public :: stretch
        real(dp) :: weight = 0, inertia = 0
        real(dp) :: from_origin = 0, from_last = 0  !< Distances of the mean
    end type stretch

contains

    !> Adds a point that lies `gap` beyond the last one or, if it is the first, beyond the origin.
    pure subroutine extend(points, gap, weight)
        type(stretch), intent(inout) :: points
        real(dp), intent(in) :: gap, weight

        real(dp) :: distance, total

        distance = points%from_last + gap
        total = points%weight + weight
        points%inertia = points%inertia + joining_cost(points%weight, weight, distance)
        points%from_origin = points%from_origin + distance * (weight / total)
        points%from_last = distance * (points%weight / total)
        points%weight = total
    end subroutine extend

    !> Rise in inertia when two groups become one. The product of the weights could underflow.
    pure real(dp) function joining_cost(one_weight, other_weight, distance)
        real(dp), intent(in) :: one_weight, other_weight, distance

        joining_cost = min(one_weight, other_weight) * distance**2 &
            * (max(one_weight, other_weight) / (one_weight + other_weight))
    end function joining_cost
end module stretches
