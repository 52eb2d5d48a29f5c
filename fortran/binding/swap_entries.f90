!> The search by swaps.
module swap_entries
    use, intrinsic :: iso_c_binding, only: c_f_pointer
    use arenas, only: arena, bytes_needed, record_in
    use datasets, only: view_of
    use kinds, only: dp, int32, int64, int8, wp
    use pacing, only: next_pause, timer
    use swap_search, only: lay_out_search, search_swaps, swap_effort, swap_searcher
    use swap_states, only: read_labels, start_swap_state
    implicit none (type, external)
    public

contains

    subroutine swap_bytes(n, d, k, bytes)
        integer(int32), intent(in) :: n, d, k
        integer(int64), intent(out) :: bytes

        type(arena) :: memory
        type(swap_searcher) :: search

        call lay_out_search(search, memory, n, d, k)
        bytes = bytes_needed(memory, storage_size(search))
    end subroutine swap_bytes

    subroutine start_swaps(buffer, labels, centers, weights, inertias, neighbors, seed, bytes, n, &
            d, k)
        !f2py threadsafe
        integer(int64), intent(in) :: bytes, n, d, k, seed
        integer(int8), intent(inout), target :: buffer(bytes)
        integer(int32), intent(in) :: labels(n), neighbors(k)
        real(dp), intent(in) :: centers(d, k), weights(k), inertias(k)

        type(arena) :: memory
        type(swap_searcher), pointer :: search

        call c_f_pointer(record_in(buffer, storage_size(search), memory), search)
        call lay_out_search(search, memory, int(n), int(d), int(k))
        call start_swap_state(search%state, labels, centers, weights, inertias, neighbors, seed)
    end subroutine start_swaps

    !> Call again until `complete`. Each call leaves the best labels so far.
    subroutine try_swaps(x, scales, weights, buffer, patience, visits, neighbors, threads, labels, &
            complete, tries, mends, foreseen, d, n, ns, nw, bytes)
        !f2py threadsafe
        integer(int64), intent(in) :: d, n, ns, nw, bytes, patience, visits
        real(wp), intent(in), target :: x(d, n)
        real(dp), intent(in), target :: scales(ns), weights(nw)
        integer(int8), intent(inout), target :: buffer(bytes)
        integer(int32), intent(in) :: neighbors, threads
        integer(int32), intent(inout) :: labels(n)
        integer(int32), intent(out) :: complete
        integer(int64), intent(out) :: tries, mends, foreseen

        type(arena) :: memory
        type(swap_searcher), pointer :: search
        type(timer) :: clock

        clock = next_pause()
        call c_f_pointer(record_in(buffer, storage_size(search), memory), search)
        search%data = view_of(x, scales, weights)
        search%effort = swap_effort(patience, visits, neighbors)
        complete = merge(1, 0, search_swaps(search, threads, clock))
        tries = search%tries
        mends = search%mends
        foreseen = search%foreseen
        call read_labels(search%state, labels)
    end subroutine try_swaps
end module swap_entries
