!> Nearest centres and tables of distances. A buffer that is `prepared` holds the plan of an earlier
!> call, which differed only in its rows.
module query_entries
    use, intrinsic :: iso_c_binding, only: c_f_pointer
    use arenas, only: arena, bytes_needed, record_in
    use datasets, only: view_of
    use kinds, only: dp, int32, int64, int8, sp, wp
    use loops, only: pass_over, run_loop
    use queries, only: query
    use query_plans, only: lay_out_query, query_plan, start_query
    use tables, only: fill_table, lay_out_table, start_table, table_plan, tabulation
    use tuning, only: values_in_a_chunk
    use widening, only: conversion, from_bfloat16, from_float16, from_uint8
    implicit none (type, external)
    public

contains

    subroutine query_bytes(n, d, k, wanted, measured, manhattan, threads, reused, bytes)
        !f2py integer(int32), optional :: reused = 0
        integer(int64), intent(in) :: n
        integer(int32), intent(in) :: d, k, wanted, measured, manhattan, threads, reused
        integer(int64), intent(out) :: bytes

        type(arena) :: memory
        type(query_plan) :: plan

        call lay_out_query(plan, memory, n, d, k, wanted, measured /= 0, manhattan /= 0, &
            reused /= 0, threads)
        bytes = bytes_needed(memory, storage_size(plan))
    end subroutine query_bytes

    !> squares may be empty if one centre is wanted.
    subroutine rank_centers(x, scales, centers, manhattan, nearest, squares, threads, reused, &
            buffer, prepared, cursor, d, n, ns, k, wanted, nq, bytes)
        !f2py threadsafe
        !f2py intent(in, out) cursor
        integer(int64), intent(in) :: d, n, ns, k, wanted, nq, bytes
        real(wp), intent(in), target :: x(d, n)
        real(dp), intent(in), target :: scales(ns), centers(d, k)
        integer(int32), intent(inout), target :: nearest(wanted, n)
        real(dp), intent(inout), target :: squares(wanted, nq)
        integer(int8), intent(inout), target :: buffer(bytes)
        integer(int32), intent(in) :: manhattan, threads, reused, prepared
        integer(int64), intent(inout) :: cursor

        type(arena) :: memory
        type(query_plan), pointer :: plan
        type(query) :: work

        call c_f_pointer(record_in(buffer, storage_size(plan), memory), plan)
        if (cursor == 0 .and. prepared == 0) then
            call lay_out_query(plan, memory, n, int(d), int(k), int(wanted), nq > 0, &
                manhattan /= 0, reused /= 0, threads)
            call start_query(plan, centers)
        end if
        work = query(plan=plan, data=view_of(x, scales), centers=centers, nearest=nearest, &
            squares=squares)
        call pass_over(work, cursor, n, int(d), int(k), threads)
    end subroutine rank_centers

    subroutine table_bytes(d, k, narrow, measure, exact, threads, bytes)
        integer(int32), intent(in) :: d, k, narrow, measure, exact, threads
        integer(int64), intent(out) :: bytes

        type(arena) :: memory
        type(table_plan) :: plan

        call lay_out_table(plan, memory, d, k, measure, exact /= 0, narrow /= 0, threads)
        bytes = bytes_needed(memory, storage_size(plan))
    end subroutine table_bytes

    !> One of the two tables is empty.
    subroutine tabulate(x, scales, centers, wide, narrow, measure, exact, threads, buffer, &
            prepared, cursor, d, n, ns, k, n64, n32, bytes)
        !f2py threadsafe
        !f2py intent(in, out) cursor
        integer(int64), intent(in) :: d, n, ns, k, n64, n32, bytes
        real(wp), intent(in), target :: x(d, n)
        real(dp), intent(in), target :: scales(ns), centers(d, k)
        integer(int32), intent(in) :: measure, exact, threads, prepared
        real(dp), intent(inout), target :: wide(k, n64)
        real(sp), intent(inout), target :: narrow(k, n32)
        integer(int8), intent(inout), target :: buffer(bytes)
        integer(int64), intent(inout) :: cursor

        type(arena) :: memory
        type(table_plan), pointer :: plan
        type(tabulation) :: work

        call c_f_pointer(record_in(buffer, storage_size(plan), memory), plan)
        if (cursor == 0 .and. prepared == 0) then
            call lay_out_table(plan, memory, int(d), int(k), measure, exact /= 0, n32 > 0, threads)
            call start_table(plan, centers)
        end if
        work = tabulation(plan=plan, data=view_of(x, scales), centers=centers, wide=wide, &
            narrow=narrow)
        call fill_table(work, cursor)
    end subroutine tabulate

    subroutine narrow_types(float16, bfloat16, uint8)
        integer(int32), intent(out) :: float16, bfloat16, uint8

        float16 = from_float16
        bfloat16 = from_bfloat16
        uint8 = from_uint8
    end subroutine narrow_types

    !> source is one of the narrow_types.
    subroutine widen(raw, source, values, threads, bytes, n)
        !f2py threadsafe
        integer(int64), intent(in) :: bytes, n
        integer(int8), intent(in), target :: raw(bytes)
        integer(int32), intent(in) :: source, threads
        real(sp), intent(inout), target :: values(n)

        type(conversion) :: work

        work = conversion(source=source, bytes=raw, values=values)
        call run_loop(work, 1_int64, n, values_in_a_chunk, threads)
    end subroutine widen
end module query_entries
