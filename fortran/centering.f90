!> Makes the centres follow from the labels.
!>
!> Threads divide the clusters, not the rows, so each sum is taken in one order on any number.
module centering
    use clusterings, only: clustering
    use datasets, only: dataset, prefetch_rows
    use drifts, only: measure_drift
    use flags, only: flag, list_flagged
    use kinds, only: dp, int32, int64
    use omp_lib, only: omp_get_num_threads, omp_get_thread_num
    use pacing, only: is_past
    use sums, only: add_rows, clear_sums, cluster_sums, keep_direction, members_in, &
        sum_cluster_afresh, take_mean, take_plain_mean
    implicit none (type, external)
    private
    public :: sum_rows, sum_moves, has_empty_cluster, center_on_mean, center_every_cluster

    !> Elements summed between looks at the clock.
    integer(int64), parameter :: slice_elements = 2_int64**21
    integer, parameter :: most_entries = 1024  !< Additions and removals in a batch

contains

    !> Goes on summing every row afresh from the cursor, and says whether that is complete.
    logical function sum_rows(data, labels, totals, cursor, threads, deadline) result(complete)
        type(dataset), intent(in) :: data
        integer, intent(in) :: labels(data%rows), threads
        type(cluster_sums), intent(inout) :: totals
        integer(int64), intent(inout) :: cursor
        real(dp), intent(in) :: deadline

        integer(int64) :: rows(most_entries), last, start, row
        integer, parameter :: all_in(most_entries) = 1

        if (cursor == 0) call clear_sums(totals)
        do while (cursor < data%rows)
            if (is_past(deadline)) exit
            last = min(data%rows, cursor + slice_elements / (data%columns + 4) + 1)
            !$omp parallel num_threads(threads_for(last - cursor, data, threads)) &
            !$omp private(rows, start, row)
            do start = cursor, last - 1, most_entries
                associate (count => int(min(last - start, int(most_entries, int64))))
                    do row = 1, count
                        rows(row) = start + row
                    end do
                    call add_my_rows(totals, data, count, rows, labels(start + 1:), all_in, &
                        omp_get_num_threads())
                end associate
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

        integer(int64) :: last, moves

        do while (fit%cursor < data%rows)
            if (is_past(deadline)) exit
            last = fit%cursor
            moves = 0
            do while (last < data%rows .and. moves * (data%columns + 4) < slice_elements)
                moves = moves + fit%moves_in_chunk(last / fit%chunk + 1)
                last = last + fit%chunk
            end do
            if (threads_for(moves, data, fit%threads) == 1) then
                call add_my_moves(data, fit, last, team=1)
            else
                !$omp parallel num_threads(fit%threads)
                call add_my_moves(data, fit, last, omp_get_num_threads())
                !$omp end parallel
            end if
            fit%moved = fit%moved + moves
            fit%cursor = last
        end do
        complete = fit%cursor >= data%rows
    end function sum_moves

    !> Applies the calling thread's share of the moves from the cursor to row `last`.
    subroutine add_my_moves(data, fit, last, team)
        type(dataset), intent(in) :: data
        type(clustering), intent(in) :: fit
        integer(int64), intent(in) :: last
        integer, intent(in) :: team

        integer(int64) :: rows(most_entries), start
        integer :: clusters(most_entries), count, move
        integer, parameter :: out_then_in(most_entries) = &
            [(1 - 2 * mod(move, 2), move=1, most_entries)]

        count = 0
        do start = fit%cursor, last - 1, fit%chunk
            do move = 1, fit%moves_in_chunk(start / fit%chunk + 1)
                count = count + 2
                rows(count - 1:count) = start + 1 + fit%mover(start + move)
                clusters(count - 1) = fit%moved_from(start + move)
                clusters(count) = fit%labels(rows(count))
                if (count < most_entries) cycle
                call add_my_rows(fit%totals, data, count, rows, clusters, out_then_in, team)
                count = 0
            end do
        end do
        call add_my_rows(fit%totals, data, count, rows, clusters, out_then_in, team)
    end subroutine add_my_moves

    !> Adds or takes out those of the rows whose clusters are the calling thread's.
    subroutine add_my_rows(totals, data, count, rows, clusters, directions, team)
        type(cluster_sums), intent(in) :: totals
        type(dataset), intent(in) :: data
        integer, intent(in) :: count, clusters(count), directions(count), team
        integer(int64), intent(in) :: rows(count)

        integer(int64) :: my_rows(most_entries)
        integer(int32) :: flagged(most_entries)
        integer :: positions(most_entries), my_clusters(most_entries), my_directions(most_entries)
        integer :: mine, me

        me = omp_get_thread_num()
        if (team == 1) then
            call prefetch_rows(data, rows)
            call add_rows(totals, data, count, rows, clusters, directions)
            return
        end if
        ! Runs of neighbouring clusters, whose sums share cache lines.
        associate (before => lbound(totals%totals, 3) - 1, k => size(totals%totals, 3, int64))
            flagged(:count) = flag(clusters > before + int(k * me / team) &
                .and. clusters <= before + int(k * (me + 1) / team))
        end associate
        call list_flagged(count, flagged, positions, mine)
        my_rows(:mine) = rows(positions(:mine))
        my_clusters(:mine) = clusters(positions(:mine))
        my_directions(:mine) = directions(positions(:mine))
        call prefetch_rows(data, my_rows(:mine))
        call add_rows(totals, data, mine, my_rows, my_clusters, my_directions)
    end subroutine add_my_rows

    !> A few rows take less time to add than to share out.
    pure function threads_for(rows, data, threads) result(team)
        integer(int64), intent(in) :: rows
        type(dataset), intent(in) :: data
        integer, intent(in) :: threads
        integer :: team

        team = merge(threads, 1, rows * (data%columns + 8) >= 16384)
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
    subroutine center_on_mean(data, fit, cluster, after_moves)
        type(dataset), intent(in) :: data
        type(clustering), intent(in) :: fit
        integer, intent(in) :: cluster
        logical, intent(in) :: after_moves  !< Whether rows have been taken out of its sum

        logical :: reliable

        associate (center => fit%centers(:, cluster), residue => fit%residues(:, cluster))
            call take_mean(fit%totals, cluster, center, residue, fit%weights(cluster), reliable)
            if (after_moves .and. .not. reliable) then
                call sum_cluster_afresh(fit%totals, data, fit%labels, cluster)
                call take_mean(fit%totals, cluster, center, residue, fit%weights(cluster), reliable)
            end if
            if (data%spherical) call keep_direction(center, fit%motion%anchors(:, cluster))
            call measure_drift(fit%motion, cluster, center)
        end associate
        fit%members(cluster) = members_in(fit%totals, cluster)
    end subroutine center_on_mean

    !> Puts every centre on its mean: as AS 136 rounds it, unless the run follows exact sums.
    subroutine center_every_cluster(data, fit)
        type(dataset), intent(in) :: data
        type(clustering), intent(in) :: fit

        integer :: cluster

        do cluster = 1, fit%clusters
            if (fit%follows_sums) then
                call center_on_mean(data, fit, cluster, after_moves=.false.)
            else
                call take_plain_mean(fit%totals, cluster, fit%centers(:, cluster), &
                    fit%weights(cluster))
                call measure_drift(fit%motion, cluster, fit%centers(:, cluster))
                fit%members(cluster) = members_in(fit%totals, cluster)
            end if
        end do
    end subroutine center_every_cluster
end module centering
