!> The arithmetic of moving one row between clusters.
!>
!> Costs are per unit of the row's weight. With unit weights every operation here rounds as
!> AS 136's does, which is what reproduces its choices on exact ties.
module transfers
    use datasets, only: dataset, weight_of
    use distances, only: is_close_call
    use drifts, only: center_drift, measure_drift
    use kinds, only: dp, int64, wp
    use partitions, only: center_on_mean, partition
    use spherical_transfers, only: is_spherical_gain, spherical_joining_factor, spherical_saving
    use sums, only: add_rows, unrounded_square, weight_without
    implicit none (type, external)
    private
    public :: joining_factor, saving_of, can_leave, is_real_gain, transfer_row

contains

    !> Rise in the sum of squares when a row joins a cluster, per unit of squared distance (AN2).
    !> It is below 1 because the centre moves towards the row.
    elemental function joining_factor(clusters, data, row, cluster, square) result(factor)
        type(partition), intent(in) :: clusters
        type(dataset), intent(in) :: data
        integer(int64), intent(in) :: row
        integer, intent(in) :: cluster
        real(dp), intent(in) :: square  !< From the row to the centre
        real(dp) :: factor

        if (data%spherical) then
            factor = spherical_joining_factor(clusters, data, row, cluster, square)
        else
            factor = clusters%weights(cluster) / (clusters%weights(cluster) + weight_of(data, row))
        end if
    end function joining_factor

    !> Fall in the sum of squares when a row leaves its cluster.
    pure function saving_of(clusters, data, row, square) result(saving)
        type(partition), intent(in) :: clusters
        type(dataset), intent(in) :: data
        integer(int64), intent(in) :: row
        real(dp), intent(in) :: square  !< From the row to its own centre
        real(dp) :: saving

        if (data%spherical) then
            saving = spherical_saving(clusters, data, row, square)
        else
            saving = square * leaving_factor(clusters, clusters%labels(row), weight_of(data, row))
        end if
    end function saving_of

    !> That fall per unit of squared distance, if centres are means (AN1).
    pure function leaving_factor(clusters, cluster, row_weight) result(factor)
        type(partition), intent(in) :: clusters
        integer, intent(in) :: cluster
        real(dp), intent(in) :: row_weight
        real(dp) :: factor

        factor = clusters%weights(cluster) / weight_left(clusters, cluster, row_weight)
    end function leaving_factor

    !> A cluster's weight without one of its rows, which may be nearly all of it.
    pure function weight_left(clusters, cluster, row_weight) result(weight)
        type(partition), intent(in) :: clusters
        integer, intent(in) :: cluster
        real(dp), intent(in) :: row_weight
        real(dp) :: weight

        weight = clusters%weights(cluster) - row_weight
        if (clusters%follows_sums) weight = weight_without(clusters%totals, cluster, row_weight)
    end function weight_left

    !> A row stays if it has no weight, or all of its cluster's.
    pure logical function can_leave(clusters, cluster, row_weight)
        type(partition), intent(in) :: clusters
        integer, intent(in) :: cluster
        real(dp), intent(in) :: row_weight

        can_leave = clusters%members(cluster) > 1 .and. row_weight > 0 &
            .and. weight_left(clusters, cluster, row_weight) > 0
    end function can_leave

    !> Whether a move that looks better is so for the unrounded means too, and by more than
    !> rounding. Inertia then truly falls with each one, so they must come to an end.
    !> AS 136's running means have no such reference, and its word is taken.
    pure logical function is_real_gain(clusters, data, row, to, saving, cost)
        type(partition), intent(in) :: clusters
        type(dataset), intent(in) :: data
        integer(int64), intent(in) :: row
        integer, intent(in) :: to
        real(dp), intent(in) :: saving, cost  !< Of leaving and joining, by the rounded centres

        real(dp), parameter :: least_gain = 1.0e-12_dp
        real(dp) :: leaving, square
        integer :: from

        is_real_gain = .true.
        if (data%spherical) is_real_gain = is_spherical_gain(data%columns, saving, cost)
        if (data%spherical .or. .not. clusters%follows_sums) return
        from = clusters%labels(row)
        leaving = leaving_factor(clusters, from, weight_of(data, row))
        if (.not. is_close_call((sqrt(cost) + clusters%roundings(to) &
            + sqrt(leaving) * clusters%roundings(from))**2, saving)) return
        square = unrounded_square(clusters%totals, to, data%x(:, row))
        is_real_gain = square * joining_factor(clusters, data, row, to, square) &
            < unrounded_square(clusters%totals, from, data%x(:, row)) * leaving * (1 - least_gain)
    end function is_real_gain

    !> Moves a row to another cluster, and updates both centres.
    subroutine transfer_row(clusters, drift, data, row, to)
        type(partition), intent(inout) :: clusters
        type(center_drift), intent(inout) :: drift
        type(dataset), intent(in) :: data
        integer(int64), intent(in) :: row
        integer, intent(in) :: to

        integer :: from

        from = clusters%labels(row)
        clusters%labels(row) = to
        call update_cluster(from, -1)
        call update_cluster(to, 1)
    contains
        subroutine update_cluster(cluster, direction)
            integer, intent(in) :: cluster, direction

            if (clusters%follows_sums) then
                call add_rows(clusters%totals, data, 1, [row], [cluster], [direction])
                call center_on_mean(clusters, drift, data, cluster, after_moves=.true.)
            else
                call update_running_mean(data%columns, clusters%centers(:, cluster), &
                    clusters%weights(cluster), data%x(:, row), real(direction, dp))
                clusters%masses(cluster) = clusters%weights(cluster)
                clusters%members(cluster) = clusters%members(cluster) + direction
                call measure_drift(drift, cluster, clusters%centers(:, cluster))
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
