!> Makes the centres follow from the labels.
!>
!> Threads divide the clusters, not the rows, so each sum is taken in row order on any number.
module centering
    use clusterings, only: clustering
    use datasets, only: dataset
    use drifts, only: measure_drift
    use kinds, only: dp, int64
    use omp_lib, only: omp_get_num_threads, omp_get_thread_num
    use pacing, only: is_past
    use sums, only: add_row, clear_sums, cluster_sums, keep_direction, members_in, take_mean, &
        take_plain_mean
    implicit none (type, external)
    private
    public :: sum_rows, sum_moves, has_empty_cluster, center_on_mean, center_on_plain_mean

    !> Elements summed between looks at the clock.
    integer(int64), parameter :: slice_elements = 2_int64**21

contains

    !> Goes on summing every row afresh from the cursor, and says whether that is complete.
    logical function sum_rows(data, labels, totals, cursor, threads, deadline) result(complete)
        type(dataset), intent(in) :: data
        integer, intent(in) :: labels(data%rows), threads
        type(cluster_sums), intent(inout) :: totals
        integer(int64), intent(inout) :: cursor
        real(dp), intent(in) :: deadline

        integer(int64) :: last, row
        integer :: team, me

        if (cursor == 0) call clear_sums(totals)
        do while (cursor < data%rows .and. .not. is_past(deadline))
            last = min(data%rows, cursor + slice_elements / (data%columns + 4) + 1)
            !$omp parallel num_threads(threads_for(last - cursor, data, threads)) &
            !$omp private(row, team, me)
            team = omp_get_num_threads()
            me = omp_get_thread_num()
            do row = cursor + 1, last
                if (mod(labels(row), team) == me) call add_row(totals, data, row, labels(row), 1)
            end do
            !$omp end parallel
            cursor = last
        end do
        complete = cursor >= data%rows
    end function sum_rows

    !> Goes on applying the moves that the last assignment logged, and counts them.
    logical function sum_moves(data, fit, deadline) result(complete)
        type(dataset), intent(in) :: data
        type(clustering), intent(inout) :: fit
        real(dp), intent(in) :: deadline

        integer(int64) :: last, moves, start, entry, row
        integer :: team, me

        do while (fit%cursor < data%rows .and. .not. is_past(deadline))
            last = fit%cursor
            moves = 0
            do while (last < data%rows .and. moves * (data%columns + 4) < slice_elements)
                moves = moves + fit%moves_in_chunk(last / fit%chunk + 1)
                last = last + fit%chunk
            end do
            !$omp parallel num_threads(threads_for(moves, data, fit%threads)) &
            !$omp private(start, entry, row, team, me)
            team = omp_get_num_threads()
            me = omp_get_thread_num()
            do start = fit%cursor, last - 1, fit%chunk
                do entry = start + 1, start + fit%moves_in_chunk(start / fit%chunk + 1)
                    row = start + 1 + fit%mover(entry)
                    associate (from => fit%moved_from(entry), to => fit%labels(row))
                        if (mod(from, team) == me) call add_row(fit%totals, data, row, from, -1)
                        if (mod(to, team) == me) call add_row(fit%totals, data, row, to, 1)
                    end associate
                end do
            end do
            !$omp end parallel
            fit%moved = fit%moved + moves
            fit%cursor = last
        end do
        complete = fit%cursor >= data%rows
    end function sum_moves

    !> Short rows take less time to add than to share out.
    pure function threads_for(rows, data, threads) result(team)
        integer(int64), intent(in) :: rows
        type(dataset), intent(in) :: data
        integer, intent(in) :: threads
        integer :: team

        team = merge(threads, 1, data%columns >= 16 .and. rows * data%columns >= 8192)
    end function threads_for

    logical function has_empty_cluster(fit)
        type(clustering), intent(in) :: fit

        integer :: cluster

        has_empty_cluster = .false.
        do cluster = 1, fit%clusters
            if (members_in(fit%totals, cluster) == 0) has_empty_cluster = .true.
        end do
    end function has_empty_cluster

    !> Puts a centre on its cluster's mean or, for unit rows, on the mean's direction.
    subroutine center_on_mean(data, fit, cluster, reliable)
        type(dataset), intent(in) :: data
        type(clustering), intent(in) :: fit
        integer, intent(in) :: cluster
        logical, intent(out), optional :: reliable  !< If not, the rows should be summed afresh

        logical :: sum_is_reliable

        associate (center => fit%centers(:, cluster))
            call take_mean(fit%totals, cluster, center, fit%residues(:, cluster), &
                fit%weights(cluster), sum_is_reliable)
            if (data%spherical) call keep_direction(center, fit%motion%anchors(:, cluster))
            call measure_drift(fit%motion, cluster, center)
        end associate
        fit%members(cluster) = members_in(fit%totals, cluster)
        if (present(reliable)) reliable = sum_is_reliable
    end subroutine center_on_mean

    !> Puts a centre where AS 136 starts it.
    subroutine center_on_plain_mean(fit, cluster)
        type(clustering), intent(in) :: fit
        integer, intent(in) :: cluster

        call take_plain_mean(fit%totals, cluster, fit%centers(:, cluster), fit%weights(cluster))
        call measure_drift(fit%motion, cluster, fit%centers(:, cluster))
        fit%members(cluster) = members_in(fit%totals, cluster)
    end subroutine center_on_plain_mean
end module centering
