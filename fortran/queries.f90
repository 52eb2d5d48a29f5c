!> The nearest of fixed centres, for rows that have no bounds and have not been checked.
!> Centres are numbered from 0 in the results, and -1 marks a row with no finite distance.
module queries
    use arenas, only: arena, arena_over, take
    use batches, only: batch, lay_out_scratch, open_batch, search_scratch
    use close_calls, only: decide_close_calls, sort_exactly
    use datasets, only: dataset
    use kinds, only: dp, int8, int32, int64, lanes, sp
    use pacing, only: chunk_size, claim_chunk, next_deadline
    use ranking, only: insert_in_lanes, no_key
    use rivals, only: rival_bounds
    use screens, only: at_least, at_most, lay_out_screen, screen, square_in, stage_panel_of_rows, &
        start_screen
    use searches, only: search
    use tiles, only: square_tiles, whole_tiles
    implicit none (type, external)
    private
    public :: lay_out_query, find_nearest, find_several_nearest

    integer, parameter :: most_wanted = 64
    !> Ranks screened beyond those wanted, so that a close call seldom needs every exact distance.
    integer, parameter :: spare_ranks = 3

    type, public :: query
        integer :: chunk
        real(dp) :: deadline
        type(screen) :: view
        type(search_scratch) :: scratch
    end type query

contains

    subroutine lay_out_query(self, memory, columns, centers, several, threads)
        type(query), intent(out) :: self
        type(arena), intent(inout) :: memory
        integer, intent(in) :: columns, centers, threads
        logical, intent(in) :: several

        if (several) then
            call lay_out_screen(self%view, memory, columns, centers, 1, rows_in_lanes=.true.)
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
        type(batch) :: room
        integer(int64) :: first, last, start

        self = query_in(buffer, data, centers, .true., threads)
        !$omp parallel num_threads(threads) private(room, first, last, start)
        call open_batch(room, self%scratch)
        do while (claim_chunk(cursor, data%rows, self%chunk, self%deadline, first, last))
            do start = first, last, lanes
                associate (finish => min(start + lanes - 1, last))
                    call rank_panel_of_rows(self%view, data, centers, start, room, &
                        nearest(:, start:finish), squares(:, start:finish))
                end associate
            end do
        end do
        !$omp end parallel
    end subroutine find_several_nearest

    subroutine rank_panel_of_rows(view, data, centers, start, room, nearest, squares)
        type(screen), intent(in) :: view
        type(dataset), intent(in) :: data
        real(dp), intent(in), contiguous :: centers(:, :)
        integer(int64), intent(in) :: start
        type(batch), intent(inout) :: room
        integer, intent(out), contiguous :: nearest(:, :)
        real(dp), intent(out), contiguous :: squares(:, :)

        integer :: lane, rank, place, depth, count(lanes)
        integer, parameter :: stride = 64, in_order(stride) = [(place, place=1, stride)]
        integer(int32) :: keys(lanes, most_wanted + spare_ranks)
        integer(int64) :: rows(lanes)
        real(sp) :: screened(lanes, stride), blur(lanes), cutoff(lanes)

        rows = start + min(in_order(:lanes), size(nearest, 2)) - 1
        call stage_panel_of_rows(view, data, rows, room%points, blur)
        depth = min(size(nearest, 1) + spare_ranks, view%centers)
        keys(:, :depth) = no_key
        do place = 1, view%centers, stride
            associate (places => min(stride, view%centers - place + 1))
                call square_tiles(view%columns, room%points, view%points(:, place:), &
                    whole_tiles(places), in_order, screened)
                call insert_in_lanes(places, screened, place - 1, view%place_mask, depth, keys)
            end associate
        end do

        ! The candidates are the ranks that the screen cannot put behind the last one wanted.
        cutoff = at_most(view, square_in(view, keys(:, size(nearest, 1))), blur)
        count = depth
        do rank = size(nearest, 1) + 1, depth
            count = count - merge(1, 0, &
                at_least(view, square_in(view, keys(:, rank)), blur) > cutoff)
        end do
        do lane = 1, size(nearest, 2)
            if (count(lane) < depth) then
                room%candidates(:count(lane)) = iand(keys(lane, :count(lane)), view%place_mask) + 1
            else
                count(lane) = view%centers
                do place = 1, view%centers
                    room%candidates(place) = place
                end do
            end if
            call sort_exactly(data, rows(lane), centers, room%candidates(:count(lane)), &
                nearest(:, lane), squares(:, lane))
        end do
        nearest = nearest - 1
    end subroutine rank_panel_of_rows
end module queries
