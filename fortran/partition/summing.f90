!> Makes the clusters' sums follow from the labels: afresh, or from a log of the rows that moved.
!>
!> Threads divide the clusters and, if those are too few, the columns. They never divide the rows,
!> so each sum is taken in one order on any number.
module summing
    use arenas, only: arena, take
    use datasets, only: dataset, prefetch_rows, weight_of
    use flags, only: flag, list_flagged
    use helpers, only: is_resting
    use kinds, only: int32, int64
    use loops, only: loop, loop_chunk, run_loop
    use pacing, only: is_due, timer
    use sums, only: add_rows, cluster_sums
    use tuning, only: columns_in_a_part, row_cost_in_columns, summed_at_once, &
        values_between_pauses, values_worth_threads
    implicit none (type, external)
    private
    public :: lay_out_log, log_moves, sum_rows, sum_moves

    !> Each chunk of rows lists, from its own first row on, which of them moved and from where.
    type, public :: move_log
        integer :: chunk
        integer, pointer, contiguous :: counts(:) => null(), offsets(:) => null(), &
            origins(:) => null()
    end type move_log

    !> Its items are the pairs of a part of the clusters and a part of the columns.
    type, extends(loop) :: summation
        type(cluster_sums), pointer :: totals => null()
        type(dataset) :: data
        integer, pointer, contiguous :: labels(:) => null()
        type(move_log), pointer :: log => null()  !< If there is none, every row is added
        integer(int64) :: before = 0, last = 0    !< Rows
        integer :: parts = 1, column_parts = 1
    contains
        procedure :: body => sum_part
    end type summation

contains

    subroutine lay_out_log(self, memory, rows, chunk)
        type(move_log), intent(out) :: self
        type(arena), intent(inout) :: memory
        integer(int64), intent(in) :: rows
        integer, intent(in) :: chunk

        self%chunk = chunk
        call take(memory, self%counts, [rows / chunk + 1])
        call take(memory, self%offsets, [rows])
        call take(memory, self%origins, [rows])
    end subroutine lay_out_log

    !> Lists those of some rows of the chunk from `first` that moved. No rows clear its list.
    subroutine log_moves(self, data, first, count, rows, old, new)
        type(move_log), intent(inout) :: self
        type(dataset), intent(in) :: data
        integer, intent(in) :: count, old(count), new(count)
        integer(int64), intent(in) :: first, rows(count)

        integer(int32) :: flagged(summed_at_once)
        integer :: positions(summed_at_once), movers, entry, moves

        moves = 0
        if (count > 0) moves = self%counts((first - 1) / self%chunk + 1)
        flagged(:count) = flag(new /= old)
        call list_flagged(count, flagged, positions, movers)
        do entry = 1, movers
            if (weight_of(data, rows(positions(entry))) == 0) cycle
            self%offsets(first + moves) = int(rows(positions(entry)) - first)
            self%origins(first + moves) = old(positions(entry))
            moves = moves + 1
        end do
        self%counts((first - 1) / self%chunk + 1) = moves
    end subroutine log_moves

    !> Goes on summing every row afresh from the cursor, and says whether that is complete.
    logical function sum_rows(totals, data, labels, cursor, threads, clock) result(complete)
        type(cluster_sums), intent(inout), target :: totals
        type(dataset), intent(in) :: data
        integer, intent(in), target :: labels(data%rows)
        integer(int64), intent(inout) :: cursor
        integer, intent(in) :: threads
        type(timer), intent(inout) :: clock

        type(summation) :: work
        integer(int64) :: count

        work = summation(totals=totals, data=data, labels=labels)
        if (cursor == 0) totals%totals = 0
        do
            count = min(data%rows - cursor, &
                values_between_pauses / (data%columns + row_cost_in_columns) + 1)
            call sum_stretch(work, cursor, cursor + count, count, threads)
            complete = cursor >= data%rows
            if (complete) return
            if (is_due(clock)) return
        end do
    end function sum_rows

    !> Likewise applies the logged moves, and counts them.
    logical function sum_moves(totals, data, labels, log, moved, cursor, threads, clock) &
            result(complete)
        type(cluster_sums), intent(inout), target :: totals
        type(dataset), intent(in) :: data
        integer, intent(in), target :: labels(data%rows)
        type(move_log), intent(in), target :: log
        integer(int64), intent(inout) :: moved, cursor
        integer, intent(in) :: threads
        type(timer), intent(inout) :: clock

        type(summation) :: work
        integer(int64) :: last, count

        work = summation(totals=totals, data=data, labels=labels, log=log)
        do
            count = 0
            do last = cursor, data%rows - 1, log%chunk
                if (count * (data%columns + row_cost_in_columns) >= values_between_pauses) exit
                count = count + log%counts(last / log%chunk + 1)
            end do
            call sum_stretch(work, cursor, last, count, threads)
            moved = moved + count
            complete = cursor >= data%rows
            if (complete) return
            if (is_due(clock)) return
        end do
    end function sum_moves

    subroutine sum_stretch(work, cursor, last, count, threads)
        type(summation), intent(inout) :: work
        integer(int64), intent(inout) :: cursor
        integer(int64), intent(in) :: last, count  !< The stretch's last row, and its rows to add
        integer, intent(in) :: threads

        integer :: team

        work%before = cursor
        work%last = last
        team = threads
        if (count * (work%data%columns + row_cost_in_columns) < values_worth_threads) team = 1
        if (is_resting()) team = 1
        work%parts = min(team, size(work%totals%totals, 3))
        work%column_parts = max(1, min(team / work%parts, work%data%columns / columns_in_a_part))
        call run_loop(work, 1_int64, int(work%parts * work%column_parts, int64), 1, threads)
        cursor = last
    end subroutine sum_stretch

    subroutine sum_part(self, chunk)
        class(summation), intent(inout) :: self
        type(loop_chunk), intent(in) :: chunk

        integer(int64) :: rows(summed_at_once), start
        integer :: clusters(summed_at_once), count, move
        integer, parameter :: all_in(summed_at_once) = 1, &
            out_then_in(summed_at_once) = [(1 - 2 * mod(move, 2), move=1, summed_at_once)]

        if (.not. associated(self%log)) then
            do start = self%before, self%last - 1, summed_at_once
                count = int(min(self%last - start, int(summed_at_once, int64)))
                do move = 1, count
                    rows(move) = start + move
                end do
                call add_part(self, chunk%first, count, rows, self%labels(start + 1:), all_in)
            end do
            return
        end if
        count = 0
        do start = self%before, self%last - 1, self%log%chunk
            do move = 1, self%log%counts(start / self%log%chunk + 1)
                count = count + 2
                rows(count - 1:count) = start + 1 + self%log%offsets(start + move)
                clusters(count - 1) = self%log%origins(start + move)
                clusters(count) = self%labels(rows(count))
                if (count < summed_at_once) cycle
                call add_part(self, chunk%first, count, rows, clusters, out_then_in)
                count = 0
            end do
        end do
        call add_part(self, chunk%first, count, rows, clusters, out_then_in)
    end subroutine sum_part

    !> Adds or takes out those of the rows whose clusters are in one part.
    subroutine add_part(self, item, count, rows, clusters, directions)
        type(summation), intent(inout) :: self
        integer, intent(in) :: count, clusters(count), directions(count)
        integer(int64), intent(in) :: item, rows(count)

        integer(int64) :: my_rows(summed_at_once)
        integer(int32) :: flagged(summed_at_once)
        integer :: positions(summed_at_once), my_clusters(summed_at_once)
        integer :: my_directions(summed_at_once), mine, column_part
        integer(int64) :: part

        part = (item - 1) / self%column_parts + 1
        column_part = int(mod(item - 1, int(self%column_parts, int64))) + 1
        if (self%parts == 1) then
            call prefetch_rows(self%data, rows)
            call add_rows(self%totals, self%data, count, rows, clusters, directions, column_part, &
                self%column_parts)
            return
        end if
        ! Runs of neighbouring clusters, whose sums share cache lines.
        associate (before => lbound(self%totals%totals, 3) - 1, k => size(self%totals%totals, 3))
            flagged(:count) = flag(clusters > before + int(k * (part - 1) / self%parts) &
                .and. clusters <= before + int(k * part / self%parts))
        end associate
        call list_flagged(count, flagged, positions, mine)
        my_rows(:mine) = rows(positions(:mine))
        my_clusters(:mine) = clusters(positions(:mine))
        my_directions(:mine) = directions(positions(:mine))
        call prefetch_rows(self%data, my_rows(:mine))
        call add_rows(self%totals, self%data, mine, my_rows, my_clusters, my_directions, &
            column_part, self%column_parts)
    end subroutine add_part
end module summing
