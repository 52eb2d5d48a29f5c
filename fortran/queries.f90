!> The nearest of fixed centres, for rows that have no bounds and have not been checked.
!> Centres are numbered from 0 in the results, and -1 marks a row with no finite distance.
module queries
    use arenas, only: arena, arena_over, take
    use close_calls, only: decide_close_calls
    use datasets, only: dataset
    use distances, only: exact_squares
    use kinds, only: dp, int8, int64, lanes, sp
    use omp_lib, only: omp_get_thread_num
    use pacing, only: chunk_size, claim_chunk, next_deadline
    use rivals, only: rival_bounds
    use screens, only: at_most, lay_out_screen, screen, stage_row, start_screen
    use searches, only: batch, lay_out_scratch, open_batch, search, search_scratch
    use tiles, only: square_tiles
    implicit none (type, external)
    private
    public :: lay_out_query, find_nearest, find_several_nearest

    integer, parameter :: most_wanted = 64

    type, public :: query
        integer :: chunk
        real(dp) :: deadline
        type(screen) :: view
        type(search_scratch) :: scratch
        !> For several nearest, by thread: a few rows' screened squares, and one row's shortlist.
        real(sp), pointer, contiguous :: squares(:, :) => null(), shortlisted(:, :) => null()
        real(dp), pointer, contiguous :: exact(:, :) => null()
    end type query

contains

    subroutine lay_out_query(self, memory, columns, centers, several, threads)
        type(query), intent(out) :: self
        type(arena), intent(inout) :: memory
        integer, intent(in) :: columns, centers, threads
        logical, intent(in) :: several

        if (several) then
            call lay_out_screen(self%view, memory, columns, centers, 1, rows_in_lanes=.false.)
            call take(memory, self%squares, [integer(int64) :: lanes * self%view%places, threads])
            call take(memory, self%shortlisted, [integer(int64) :: self%view%places, threads])
            call take(memory, self%exact, [integer(int64) :: self%view%places, threads])
        else
            call lay_out_screen(self%view, memory, columns, centers, 1)
        end if
        call lay_out_scratch(self%scratch, memory, self%view, threads)
    end subroutine lay_out_query

    function query_in(buffer, data, centers, several, threads) result(self)
        integer(int8), intent(in), target, contiguous :: buffer(:)
        type(dataset), intent(in) :: data
        real(dp), intent(in), contiguous :: centers(:, :)
        logical, intent(in) :: several
        integer, intent(in) :: threads
        type(query) :: self

        type(arena) :: memory

        memory = arena_over(buffer)
        call lay_out_query(self, memory, data%columns, size(centers, 2), several, threads)
        call start_screen(self%view, centers, reach=0.0_dp)
        self%chunk = chunk_size(data%rows, data%columns, size(centers, 2), threads)
        self%deadline = next_deadline()
    end function query_in

    subroutine find_nearest(data, centers, labels, buffer, threads, cursor)
        type(dataset), intent(in) :: data
        real(dp), intent(in), contiguous :: centers(:, :)
        integer, intent(inout) :: labels(data%rows)
        integer(int8), intent(inout), target, contiguous :: buffer(:)
        integer, intent(in) :: threads
        integer(int64), intent(inout) :: cursor

        type(query) :: self
        type(rival_bounds) :: no_bounds
        type(batch) :: found
        integer(int64) :: first, last, start
        integer :: member

        self = query_in(buffer, data, centers, .false., threads)
        !$omp parallel num_threads(threads) private(found, first, last, start, member)
        call open_batch(found, self%scratch)
        do while (claim_chunk(cursor, data%rows, self%chunk, self%deadline, first, last))
            do start = first, last, found%capacity
                found%count = int(min(int(found%capacity, int64), last - start + 1))
                do member = 1, found%count
                    found%row(member) = start + member - 1
                end do
                ! With the second nearest known too, most close calls need two exact distances.
                call search(found, data, self%view, no_bounds, 0, 2, joining=.false.)
                call decide_close_calls(found, 1, data, centers, self%view, no_bounds)
                labels(start:start + found%count - 1) = found%center(:found%count, 1) - 1
            end do
        end do
        !$omp end parallel
    end subroutine find_nearest

    !> Each row's nearest centres, at most most_wanted, with their exact squared distances.
    subroutine find_several_nearest(data, centers, nearest, squares, buffer, threads, cursor)
        type(dataset), intent(in) :: data
        real(dp), intent(in), contiguous :: centers(:, :)
        integer, intent(inout), contiguous :: nearest(:, :)
        real(dp), intent(inout), contiguous :: squares(:, :)
        integer(int8), intent(inout), target, contiguous :: buffer(:)
        integer, intent(in) :: threads
        integer(int64), intent(inout) :: cursor

        type(query) :: self
        type(batch) :: found
        integer(int64) :: first, last, start
        integer :: member, count, me

        self = query_in(buffer, data, centers, .true., threads)
        !$omp parallel num_threads(threads) private(found, first, last, start, member, count, me)
        call open_batch(found, self%scratch)
        me = omp_get_thread_num() + 1
        do while (claim_chunk(cursor, data%rows, self%chunk, self%deadline, first, last))
            do start = first, last, lanes
                call screen_rows(self%view, data, start, last, found, self%squares(:, me))
                do member = 1, int(min(int(lanes, int64), last - start + 1))
                    associate (row => start + member - 1)
                        call shortlist(self%view, self%squares(:, me), member, found%blur(member), &
                            size(nearest, 1), found%candidates, self%shortlisted(:, me), count)
                        call exact_squares(data, row, centers, found%candidates(:count), &
                            self%exact(:, me))
                        call sort_nearest(found%candidates(:count), self%exact(:count, me), &
                            nearest(:, row), squares(:, row))
                    end associate
                end do
            end do
        end do
        !$omp end parallel
    end subroutine find_several_nearest

    subroutine screen_rows(view, data, start, last, found, squares)
        type(screen), intent(in) :: view
        type(dataset), intent(in) :: data
        integer(int64), intent(in) :: start, last
        type(batch), intent(inout) :: found
        real(sp), intent(out) :: squares(lanes, lanes, view%places / lanes)

        integer :: member, panel
        integer, parameter :: in_order(lanes) = [(member, member=1, lanes)]

        do member = 1, lanes
            call stage_row(view, data, min(start + member - 1, last), found%points(:, member), &
                found%blur(member))
        end do
        do panel = 1, view%places / lanes
            call square_tiles(view%columns, view%panels(:, panel), found%points, lanes, in_order, &
                squares(:, :, panel))
        end do
    end subroutine screen_rows

    !> Lists the centres that may be among one row's `wanted` nearest.
    !> The minima of each lane give a first cut-off, and what passes it gives a tight one.
    subroutine shortlist(view, squares, member, blur, wanted, listed, kept, count)
        type(screen), intent(in) :: view
        real(sp), intent(in) :: squares(lanes, lanes, view%places / lanes), blur
        integer, intent(in) :: member, wanted
        integer, intent(out) :: listed(view%places), count
        real(sp), intent(out) :: kept(view%places)

        real(sp) :: minima(lanes, 2 * most_wanted / lanes), cutoff
        integer :: sets, set, panel, lane, entry, passed

        sets = min((3 * wanted / 2 + lanes - 1) / lanes, size(squares, 3))
        do set = 1, sets
            minima(:, set) = squares(:, member, set)
            do panel = set + sets, size(squares, 3), sets
                !$omp simd
                do lane = 1, lanes
                    minima(lane, set) = min(minima(lane, set), squares(lane, member, panel))
                end do
            end do
        end do
        cutoff = widened(nth_smallest(lanes * sets, minima, wanted))
        passed = 0
        do panel = 1, size(squares, 3)
            do lane = 1, min(lanes, view%centers - (panel - 1) * lanes)
                listed(passed + 1) = (panel - 1) * lanes + lane
                kept(passed + 1) = squares(lane, member, panel)
                passed = passed + merge(0, 1, squares(lane, member, panel) > cutoff)
            end do
        end do
        count = passed
        if (passed == wanted .or. passed > 4 * most_wanted) return
        cutoff = widened(nth_smallest(passed, kept, wanted))
        count = 0
        do entry = 1, passed
            listed(count + 1) = listed(entry)
            count = count + merge(0, 1, kept(entry) > cutoff)
        end do
    contains
        !> A centre whose screened square is above this is further than one with the given square.
        real(sp) function widened(square)
            real(sp), intent(in) :: square

            widened = ((at_most(view, square, blur) + blur) / view%shrink)**2
        end function widened
    end subroutine shortlist

    !> Quadratic, but in vectors and without branches, which wins on short lists.
    pure function nth_smallest(length, values, n) result(value)
        integer, intent(in) :: length, n
        real(sp), intent(in) :: values(length)
        real(sp) :: value

        integer :: entry

        value = 0
        do entry = 1, length
            value = max(value, merge(values(entry), 0.0_sp, count(values < values(entry)) < n))
        end do
    end function nth_smallest

    !> Insertion sort, which keeps equally near centres in order of number.
    pure subroutine sort_nearest(listed, exact, nearest, squares)
        integer, intent(in) :: listed(:)
        real(dp), intent(in) :: exact(:)
        integer, intent(out) :: nearest(:)
        real(dp), intent(out) :: squares(:)

        integer :: entry, rank

        nearest = -1
        squares = huge(squares)
        do entry = 1, size(listed)
            rank = min(entry, size(nearest))
            if (.not. exact(entry) < squares(rank)) cycle
            do while (rank > 1)
                if (squares(rank - 1) <= exact(entry)) exit
                squares(rank) = squares(rank - 1)
                nearest(rank) = nearest(rank - 1)
                rank = rank - 1
            end do
            squares(rank) = exact(entry)
            nearest(rank) = listed(entry) - 1
        end do
    end subroutine sort_nearest
end module queries
