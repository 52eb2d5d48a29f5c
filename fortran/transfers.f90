!> The arithmetic of moving one row between clusters.
!>
!> Costs are per unit of the row's weight. With unit weights every operation here rounds as
!> AS 136's does, which is what reproduces its choices on exact ties.
module transfers
    use centering, only: center_on_mean
    use clusterings, only: clustering
    use datasets, only: dataset, weight_of
    use distances, only: unrounded_square
    use drifts, only: measure_drift
    use kinds, only: dp, int64, wp
    use sums, only: add_rows, weight_without
    implicit none (type, external)
    private
    public :: joining_factor, leaving_factor, can_leave, is_real_gain, transfer_row

contains

    !> Rise in the sum of squares when a row joins a cluster, per unit of squared distance (AN2).
    !> It is below 1 because the centre moves towards the row.
    elemental function joining_factor(cluster_weight, row_weight) result(factor)
        real(dp), intent(in) :: cluster_weight, row_weight
        real(dp) :: factor

        factor = cluster_weight / (cluster_weight + row_weight)
    end function joining_factor

    !> Fall in the sum of squares when a row leaves its cluster, likewise (AN1).
    pure function leaving_factor(fit, cluster, row_weight) result(factor)
        type(clustering), intent(in) :: fit
        integer, intent(in) :: cluster
        real(dp), intent(in) :: row_weight
        real(dp) :: factor

        factor = fit%weights(cluster) / weight_left(fit, cluster, row_weight)
    end function leaving_factor

    !> A cluster's weight without one of its rows, which may be nearly all of it.
    pure function weight_left(fit, cluster, row_weight) result(weight)
        type(clustering), intent(in) :: fit
        integer, intent(in) :: cluster
        real(dp), intent(in) :: row_weight
        real(dp) :: weight

        weight = fit%weights(cluster) - row_weight
        if (fit%follows_sums) weight = weight_without(fit%totals, cluster, row_weight)
    end function weight_left

    !> A row stays if it has no weight, or all of its cluster's.
    pure logical function can_leave(fit, cluster, row_weight)
        type(clustering), intent(in) :: fit
        integer, intent(in) :: cluster
        real(dp), intent(in) :: row_weight

        can_leave = fit%members(cluster) > 1 .and. row_weight > 0 &
            .and. weight_left(fit, cluster, row_weight) > 0
    end function can_leave

    !> Whether a swap that looks better is so for the unrounded means too, and by more than
    !> rounding. Inertia then truly falls with each one, so they must come to an end.
    !> AS 136's running means have no such reference, and its word is taken.
    pure logical function is_real_gain(data, fit, row)
        type(dataset), intent(in) :: data
        type(clustering), intent(in) :: fit
        integer(int64), intent(in) :: row

        real(dp), parameter :: least_gain = 1.0e-12_dp
        real(dp) :: to_own, to_other, weight
        integer :: from, to

        is_real_gain = .true.
        if (.not. fit%follows_sums) return
        from = fit%labels(row)
        to = fit%second(row)
        to_own = unrounded_square(data%columns, data%x(:, row), fit%centers(:, from), &
            fit%residues(:, from))
        to_other = unrounded_square(data%columns, data%x(:, row), fit%centers(:, to), &
            fit%residues(:, to))
        weight = weight_of(data, row)
        is_real_gain = to_other * joining_factor(fit%weights(to), weight) &
            < to_own * leaving_factor(fit, from, weight) * (1 - least_gain)
    end function is_real_gain

    !> Swaps a row's cluster with its second choice, and updates both centres.
    subroutine transfer_row(data, fit, row)
        type(dataset), intent(in) :: data
        type(clustering), intent(inout) :: fit
        integer(int64), intent(in) :: row

        integer :: to

        to = fit%second(row)
        fit%second(row) = fit%labels(row)
        fit%labels(row) = to
        fit%moved = fit%moved + 1
        call update_cluster(fit%second(row), -1)
        call update_cluster(to, 1)
    contains
        subroutine update_cluster(cluster, direction)
            integer, intent(in) :: cluster, direction

            if (fit%follows_sums) then
                call add_rows(fit%totals, data, 1, [row], [cluster], [direction])
                call center_on_mean(data, fit, cluster, after_moves=.true.)
            else
                call update_running_mean(data%columns, fit%centers(:, cluster), &
                    fit%weights(cluster), data%x(:, row), real(direction, dp))
                fit%members(cluster) = fit%members(cluster) + direction
                call measure_drift(fit%motion, cluster, fit%centers(:, cluster))
            end if
        end subroutine update_cluster
    end subroutine transfer_row

    !> A reciprocal or a fused multiply-add here would settle some ties the other way.
    pure subroutine update_running_mean(columns, mean, count, row, direction)
        integer, intent(in) :: columns
        real(dp), intent(inout) :: mean(columns), count
        real(wp), intent(in) :: row(columns)
        real(dp), intent(in) :: direction

        mean = (mean * count + direction * row) / (count + direction)
        count = count + direction
    end subroutine update_running_mean
end module transfers
