!> Estimates what a second centre would gain in a cluster.
!>
!> Inertia alone says little in many columns, where a large cluster has more than two small ones
!> that share a centre, and far less to gain.
module splits
    use datasets, only: dataset, scale_of, weight_of
    use distances, only: quick_dot, quick_square
    use kinds, only: dp, int64, wp
    use swap_states, only: swap_state
    use tuning, only: most_split_rows, most_split_values, split_rounds
    implicit none (type, external)
    private
    public :: estimate_split

contains

    !> The better of setting the costliest row apart, and a few steps of 2-means. Also notes
    !> the row that lies furthest on the lighter side, as a seed.
    subroutine estimate_split(state, data, cluster, scratch)
        type(swap_state), intent(inout) :: state
        type(dataset), intent(in) :: data
        integer, intent(in) :: cluster
        real(dp), intent(out) :: scratch(data%columns, 3)

        integer(int64) :: rows(most_split_rows), seed
        real(dp) :: heights(most_split_rows), weights(most_split_rows), costs(most_split_rows)
        real(dp) :: upper, total, gain, level
        integer :: count, entry, round

        call list_rows(rows(:min(most_split_rows, most_split_values / data%columns + 2)))
        associate (center => state%centers(:, cluster), axis => scratch(:, 1), &
                pull => scratch(:, 2), gap => scratch(:, 3))
            do entry = 1, count
                weights(entry) = weight_of(data, rows(entry))
                costs(entry) = weights(entry) * quick_square(data, rows(entry), center)
            end do
            seed = rows(maxloc(costs(:count), dim=1))
            state%split_gains(cluster) = maxval(costs(:count))
            state%split_seeds(cluster) = int(seed)
            total = sum(weights(:count))
            weights(:count) = weights(:count) / total  ! Keeps the sums in range
            call subtract(data%x(:, seed), scale_of(data, seed), center, axis)
            level = 0
            do round = 1, split_rounds
                pull = 0
                upper = 0
                do entry = 1, count
                    call subtract(data%x(:, rows(entry)), scale_of(data, rows(entry)), center, gap)
                    heights(entry) = quick_dot(data%columns, gap, axis) - level
                    upper = upper + merge(weights(entry), 0.0_dp, heights(entry) > 0)
                    call add(sign(weights(entry) / 2, heights(entry)), gap, pull)
                end do
                if (.not. upper * (1 - upper) > 1.0e-6_dp) return
                axis = pull
                gain = quick_dot(data%columns, axis, axis) / (upper * (1 - upper))
                level = gain * (0.5_dp - upper)  ! Half way between the two sides' means
            end do
            gain = gain * state%weights(cluster)
        end associate
        if (.not. gain > state%split_gains(cluster)) return
        state%split_gains(cluster) = min(gain, state%inertias(cluster))
        state%split_seeds(cluster) = int(rows(maxloc(heights(:count) * (0.5_dp - upper), dim=1)))
    contains
        !> All of the cluster's rows or, if they are too many, some at even steps.
        subroutine list_rows(listed)
            integer(int64), intent(out) :: listed(:)

            integer :: row, passed, step

            step = 1
            do
                count = 0
                passed = 0
                row = state%first(cluster)
                do while (row > 0)
                    if (mod(passed, step) == 0 .and. count < size(listed)) then
                        count = count + 1
                        listed(count) = row
                    end if
                    passed = passed + 1
                    row = state%next(row)
                end do
                if (step * size(listed) >= passed) return
                step = (passed - 1) / size(listed) + 1
            end do
        end subroutine list_rows

        pure subroutine subtract(values, factor, center, gap)
            real(wp), intent(in) :: values(data%columns)
            real(dp), intent(in) :: factor, center(data%columns)
            real(dp), intent(out) :: gap(data%columns)

            gap = values * factor - center
        end subroutine subtract

        pure subroutine add(factor, gap, pull)
            real(dp), intent(in) :: factor, gap(data%columns)
            real(dp), intent(inout) :: pull(data%columns)

            pull = pull + factor * gap
        end subroutine add
    end subroutine estimate_split
end module splits
