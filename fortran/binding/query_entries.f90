!> Nearest centres and tables of distances.
module query_entries
    use, intrinsic :: iso_c_binding, only: c_f_pointer
    use arenas, only: arena, arena_over, bytes_needed, record_in
    use datasets, only: view_of
    use kinds, only: dp, int32, int64, int8, sp, wp
    use loops, only: pass_over
    use queries, only: query
    use query_plans, only: lay_out_query, query_plan, start_query
    use tables, only: convert_centers, euclidean_distance, lay_out_table, table_plan
    use tuning, only: float64_cost
    implicit none (type, external)
    public

contains

    subroutine query_bytes(n, d, k, wanted, measured, manhattan, threads, bytes)
        integer(int64), intent(in) :: n
        integer(int32), intent(in) :: d, k, wanted, measured, manhattan, threads
        integer(int64), intent(out) :: bytes

        type(arena) :: memory
        type(query_plan) :: plan

        call lay_out_query(plan, memory, n, d, k, wanted, measured /= 0, manhattan /= 0, threads)
        bytes = bytes_needed(memory, storage_size(plan))
    end subroutine query_bytes

    !> squares may be empty if one centre is wanted.
    subroutine rank_centers(x, scales, centers, manhattan, nearest, squares, buffer, threads, &
            cursor, d, n, ns, k, wanted, nq, bytes)
        !f2py threadsafe
        !f2py intent(in, out) cursor
        integer(int64), intent(in) :: d, n, ns, k, wanted, nq, bytes
        real(wp), intent(in), target :: x(d, n)
        real(dp), intent(in), target :: scales(ns), centers(d, k)
        integer(int32), intent(inout), target :: nearest(wanted, n)
        real(dp), intent(inout), target :: squares(wanted, nq)
        integer(int8), intent(inout), target :: buffer(bytes)
        integer(int32), intent(in) :: manhattan, threads
        integer(int64), intent(inout) :: cursor

        type(arena) :: memory
        type(query_plan), pointer :: plan
        type(query) :: work

        call c_f_pointer(record_in(buffer, storage_size(plan), memory), plan)
        if (cursor == 0) then
            call lay_out_query(plan, memory, n, int(d), int(k), int(wanted), nq > 0, &
                manhattan /= 0, threads)
            call start_query(plan, centers, measured=nq > 0)
        end if
        work = query(plan=plan, data=view_of(x, scales), centers=centers, nearest=nearest, &
            squares=squares)
        call pass_over(work, cursor, n, int(d), int(k), threads)
    end subroutine rank_centers

    subroutine table_bytes(d, k, threads, bytes)
        integer(int32), intent(in) :: d, k, threads
        integer(int64), intent(out) :: bytes

        type(arena) :: memory
        type(table_plan) :: plan

        call lay_out_table(plan, memory, d, k, euclidean_distance, threads)
        bytes = bytes_needed(memory, 0)
    end subroutine table_bytes

    !> One of the two tables is empty.
    subroutine tabulate(x, scales, centers, measure, wide, narrow, buffer, threads, cursor, &
            d, n, ns, k, n64, n32, bytes)
        !f2py threadsafe
        !f2py intent(in, out) cursor
        integer(int64), intent(in) :: d, n, ns, k, n64, n32, bytes
        real(wp), intent(in), target :: x(d, n)
        real(dp), intent(in), target :: scales(ns), centers(d, k)
        integer(int32), intent(in) :: measure, threads
        real(dp), intent(inout), target :: wide(k, n64)
        real(sp), intent(inout), target :: narrow(k, n32)
        integer(int8), intent(inout), target :: buffer(bytes)
        integer(int64), intent(inout) :: cursor

        type(arena) :: memory
        type(table_plan) :: plan

        memory = arena_over(buffer)
        call lay_out_table(plan, memory, int(d), int(k), measure, threads)
        if (cursor == 0) call convert_centers(plan, centers)
        plan%data = view_of(x, scales)
        plan%centers => centers
        plan%wide => wide
        plan%narrow => narrow
        call pass_over(plan, cursor, n, int(d), float64_cost * int(k), threads)
    end subroutine tabulate
end module query_entries
