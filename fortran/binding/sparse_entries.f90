!> Sparse rows. A partition's buffer holds nothing in the rows' precision, so one made from float64
!> centres serves rows of either. Scratch has a column for each thread, and twice the padded k rows.
module sparse_entries
    use, intrinsic :: iso_c_binding, only: c_f_pointer
    use arenas, only: arena, bytes_needed, record_in
    use kinds, only: dp, int32, int64, int8, sp, wp
    use loops, only: resume_loop, run_loop
    use pacing, only: is_due, is_due_at, next_pause, timer
    use sparse_datasets, only: sparse_dataset, sparse_view, survey_row, transpose_row
    use sparse_partitions, only: lay_out_partition, move_row, partition_in, sparse_partition, &
        write_term
    use sparse_passes, only: sparse_pass, visit_block
    use sparse_queries, only: sparse_costs, sparse_query
    use sparse_seeding, only: seed_trials
    use term_tables, only: start_terms
    use tuning, only: sparse_chunk
    implicit none (type, external)
    public

contains

    subroutine survey_sparse(starts, terms, values, squares, counts, cursor, n, n1, nz, nv, d)
        !f2py threadsafe
        !f2py intent(in, out) cursor
        integer(int64), intent(in) :: n, n1, nz, nv, d
        integer(int64), intent(in) :: starts(n1)
        integer(int32), intent(in) :: terms(nz)
        real(wp), intent(in) :: values(nv)
        real(dp), intent(inout) :: squares(n)
        integer(int64), intent(inout) :: counts(d), cursor

        type(timer) :: clock

        clock = next_pause()
        do while (cursor < n)
            cursor = cursor + 1
            call survey_row(terms(starts(cursor) + 1:starts(cursor + 1)), &
                values(starts(cursor) + 1:starts(cursor + 1)), squares(cursor), counts)
            if (is_due_at(cursor, clock)) return
        end do
    end subroutine survey_sparse

    subroutine partition_bytes(counts, k, bytes, width, d)
        integer(int64), intent(in) :: d
        integer(int64), intent(in) :: counts(d)
        integer(int32), intent(in) :: k
        integer(int64), intent(out) :: bytes, width

        type(arena) :: memory
        type(sparse_partition) :: clusters

        call lay_out_partition(clusters, memory, counts, k)
        bytes = bytes_needed(memory, storage_size(clusters))
        width = clusters%sums%width
    end subroutine partition_bytes

    !> The buffer must be zero. No sum of rows is longer than `largest`.
    subroutine start_partition(counts, k, largest, buffer, d, bytes)
        !f2py threadsafe
        integer(int64), intent(in) :: d, bytes
        integer(int64), intent(in) :: counts(d)
        integer(int32), intent(in) :: k
        real(dp), intent(in) :: largest
        integer(int8), intent(inout), target :: buffer(bytes)

        type(arena) :: memory
        type(sparse_partition), pointer :: clusters

        call c_f_pointer(record_in(buffer, storage_size(clusters), memory), clusters)
        call lay_out_partition(clusters, memory, counts, k)
        call start_terms(clusters%sums, counts, largest)
    end subroutine start_partition

    !> The centres must be zero. The cursor counts terms.
    subroutine read_centers(buffer, spherical, centers, cursor, d, k, bytes)
        !f2py threadsafe
        !f2py intent(in, out) cursor
        integer(int64), intent(in) :: d, k, bytes
        integer(int8), intent(inout), target :: buffer(bytes)
        integer(int32), intent(in) :: spherical
        real(dp), intent(inout) :: centers(d, k)
        integer(int64), intent(inout) :: cursor

        type(sparse_partition) :: clusters
        type(timer) :: clock

        clusters = partition_in(buffer)
        clock = next_pause()
        do while (cursor < d)
            cursor = cursor + 1
            call write_term(clusters, int(cursor - 1), spherical /= 0, centers)
            if (is_due_at(cursor, clock)) return
        end do
    end subroutine read_centers

    subroutine move_sparse(starts, terms, values, squares, scales, weights, buffer, labels, rows, &
            targets, cursor, n, n1, nz, nv, ns, nw, m, bytes)
        !f2py threadsafe
        !f2py intent(in, out) cursor
        integer(int64), intent(in) :: n, n1, nz, nv, ns, nw, m, bytes
        integer(int64), intent(in), target :: starts(n1)
        integer(int32), intent(in), target :: terms(nz)
        real(wp), intent(in), target :: values(nv)
        real(dp), intent(in), target :: squares(n), scales(ns), weights(nw)
        integer(int8), intent(inout), target :: buffer(bytes)
        integer(int32), intent(inout) :: labels(n)
        integer(int64), intent(in) :: rows(m)
        integer(int32), intent(in) :: targets(m)
        integer(int64), intent(inout) :: cursor

        type(sparse_partition) :: clusters
        type(sparse_dataset) :: data
        type(timer) :: clock

        clusters = partition_in(buffer)
        data = sparse_view(starts, terms, values, squares, scales, weights)
        clock = next_pause()
        do while (cursor < m)
            cursor = cursor + 1
            call move_row(clusters, data, labels, rows(cursor), targets(cursor))
            if (is_due_at(cursor, clock)) return
        end do
    end subroutine move_sparse

    subroutine visit_sparse(starts, terms, values, squares, scales, weights, buffer, labels, rows, &
            transfers, block, targets, margins, scratch, dots, cursor, n, n1, nz, nv, ns, nw, m, &
            room, threads, bytes)
        !f2py threadsafe
        !f2py intent(in, out) cursor
        integer(int64), intent(in) :: n, n1, nz, nv, ns, nw, m, room, threads, bytes
        integer(int64), intent(in), target :: starts(n1)
        integer(int32), intent(in), target :: terms(nz)
        real(wp), intent(in), target :: values(nv)
        real(dp), intent(in), target :: squares(n), scales(ns), weights(nw)
        integer(int8), intent(inout), target :: buffer(bytes)
        integer(int32), intent(inout), target :: labels(n), targets(m)
        integer(int64), intent(in), target :: rows(m)
        integer(int32), intent(in) :: transfers, block
        real(dp), intent(inout), target :: margins(m), scratch(room, threads)
        real(sp), intent(inout), target :: dots(room, threads)
        integer(int64), intent(inout) :: cursor

        type(sparse_pass) :: work
        type(timer) :: clock

        work = sparse_pass(clusters=partition_in(buffer), transfers=transfers /= 0, &
            data=sparse_view(starts, terms, values, squares, scales, weights), labels=labels, &
            rows=rows, targets=targets, margins=margins, scratch=scratch, dots=dots)
        clock = next_pause()
        do while (cursor < m)
            call visit_block(work, cursor + 1, min(cursor + block, m), int(threads))
            cursor = min(cursor + block, m)
            if (is_due(clock)) return
        end do
    end subroutine visit_sparse

    subroutine cost_sparse(starts, terms, values, squares, scales, weights, buffer, labels, &
            costs, threads, cursor, n, n1, nz, nv, ns, nw, bytes)
        !f2py threadsafe
        !f2py intent(in, out) cursor
        integer(int64), intent(in) :: n, n1, nz, nv, ns, nw, bytes
        integer(int64), intent(in), target :: starts(n1)
        integer(int32), intent(in), target :: terms(nz)
        real(wp), intent(in), target :: values(nv)
        real(dp), intent(in), target :: squares(n), scales(ns), weights(nw)
        integer(int8), intent(inout), target :: buffer(bytes)
        integer(int32), intent(in), target :: labels(n)
        real(dp), intent(inout), target :: costs(n)
        integer(int32), intent(in) :: threads
        integer(int64), intent(inout) :: cursor

        type(sparse_costs) :: work

        work = sparse_costs(clusters=partition_in(buffer), labels=labels, squares=costs, &
            data=sparse_view(starts, terms, values, squares, scales, weights))
        if (resume_loop(work, cursor, n, 16 * sparse_chunk, threads, next_pause())) cursor = n
    end subroutine cost_sparse

    !> If nothing is to be ranked, `found` is the whole table of squares.
    subroutine query_sparse(starts, terms, values, squares, scales, weights, buffer, nearest, &
            found, scratch, cursor, n, n1, nz, nv, ns, nw, ranked, nr, wanted, room, threads, bytes)
        !f2py threadsafe
        !f2py intent(in, out) cursor
        integer(int64), intent(in) :: n, n1, nz, nv, ns, nw, ranked, nr, wanted, room, threads, &
            bytes
        integer(int64), intent(in), target :: starts(n1)
        integer(int32), intent(in), target :: terms(nz)
        real(wp), intent(in), target :: values(nv)
        real(dp), intent(in), target :: squares(n), scales(ns), weights(nw)
        integer(int8), intent(inout), target :: buffer(bytes)
        integer(int32), intent(inout), target :: nearest(ranked, nr)
        real(dp), intent(inout), target :: found(wanted, n), scratch(room, threads)
        integer(int64), intent(inout) :: cursor

        type(sparse_query) :: work

        work = sparse_query(clusters=partition_in(buffer), nearest=nearest, squares=found, &
            data=sparse_view(starts, terms, values, squares, scales, weights), scratch=scratch)
        if (resume_loop(work, cursor, n, 4 * sparse_chunk, int(threads), next_pause())) cursor = n
    end subroutine query_sparse

    !> `ends` comes in as where each term's list starts.
    subroutine transpose_sparse(starts, terms, values, squares, scales, weights, ends, term_rows, &
            term_values, cursor, n, n1, nz, nv, ns, nw, d, nr, nt)
        !f2py threadsafe
        !f2py intent(in, out) cursor
        integer(int64), intent(in) :: n, n1, nz, nv, ns, nw, d, nr, nt
        integer(int64), intent(in), target :: starts(n1)
        integer(int32), intent(in), target :: terms(nz)
        real(wp), intent(in), target :: values(nv)
        real(dp), intent(in), target :: squares(n), scales(ns), weights(nw)
        integer(int64), intent(inout) :: ends(d), cursor
        integer(int32), intent(inout) :: term_rows(nr)
        real(dp), intent(inout) :: term_values(nt)

        type(sparse_dataset) :: data
        type(timer) :: clock

        data = sparse_view(starts, terms, values, squares, scales, weights)
        clock = next_pause()
        do while (cursor < n)
            cursor = cursor + 1
            call transpose_row(data, cursor - 1, ends, term_rows, term_values)
            if (is_due_at(cursor, clock)) return
        end do
    end subroutine transpose_sparse

    subroutine try_sparse_seeds(starts, terms, values, squares, scales, weights, term_starts, &
            term_rows, term_values, rounding, costs, candidates, lowered, totals, threads, n, n1, &
            nz, nv, ns, nw, d1, nr, nt, m)
        !f2py threadsafe
        integer(int64), intent(in) :: n, n1, nz, nv, ns, nw, d1, nr, nt, m
        integer(int64), intent(in), target :: starts(n1)
        integer(int32), intent(in), target :: terms(nz)
        real(wp), intent(in), target :: values(nv)
        real(dp), intent(in), target :: squares(n), scales(ns), weights(nw)
        integer(int64), intent(in), target :: term_starts(d1), candidates(m)
        integer(int32), intent(in), target :: term_rows(nr)
        real(dp), intent(in), target :: term_values(nt), costs(n)
        real(dp), intent(in) :: rounding
        real(dp), intent(inout), target :: lowered(n, m), totals(m)
        integer(int32), intent(in) :: threads

        type(seed_trials) :: work

        work = seed_trials(data=sparse_view(starts, terms, values, squares, scales, weights), &
            term_starts=term_starts, term_rows=term_rows, term_values=term_values, &
            rounding=rounding, costs=costs, candidates=candidates, lowered=lowered, totals=totals)
        call run_loop(work, 1_int64, m, 1, threads)
    end subroutine try_sparse_seeds
end module sparse_entries
