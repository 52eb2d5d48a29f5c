!> The nearest of fixed centres, for rows that have no bounds and have not been checked.
!> Centres are numbered from 0 in the results, and -1 marks a row with no finite distance.
module queries
    use arenas, only: arena, arena_over
    use close_calls, only: insert_sorted, sort_exactly
    use datasets, only: dataset
    use expansions, only: measure_listed
    use gaps, only: panel_rows, rank_gaps, sum_gaps, wide_lanes
    use kinds, only: dp, int8, int16, int32, int64, lanes, sp, tile_points
    use omp_lib, only: omp_get_thread_num
    use pacing, only: chunk_size, claim_chunk, next_deadline
    use query_plans, only: coarse, direct, lay_out_query, most_wanted, query, record_in, &
        rows_in_lanes, start_query
    use ranking, only: insert_in_lanes, most_ranks, no_key, rank_each_lane
    use screens, only: at_least, at_most, screen, square_in, stage_panel_of_rows, stage_row
    use shortlists, only: coarse_screen, round_to_digits, rounding, shortlist, take_dots
    use tiles, only: square_tiles, whole_tiles
    implicit none (type, external)
    private
    public :: find_nearest

    !> Ranks screened beyond those wanted, so that a close call seldom needs every distance.
    integer, parameter :: spare_ranks = most_ranks - 1

contains

    !> Goes on finding each row's nearest centres, at most most_wanted, and, unless `squares` is
    !> empty, its squared or Manhattan distances to them.
    subroutine find_nearest(data, centers, manhattan, nearest, squares, buffer, threads, cursor)
        type(dataset), intent(in) :: data
        real(dp), intent(in), contiguous :: centers(:, :)
        logical, intent(in) :: manhattan
        integer, intent(inout), contiguous :: nearest(:, :)
        real(dp), intent(inout), contiguous :: squares(:, :)
        integer(int8), intent(inout), target, contiguous :: buffer(:)
        integer, intent(in) :: threads
        integer(int64), intent(inout) :: cursor

        type(query), pointer :: self
        type(arena) :: memory
        integer(int64) :: first, last, start
        real(dp) :: deadline
        integer :: chunk, thread

        memory = arena_over(buffer)
        self => record_in(memory)
        if (cursor == 0) then
            memory = arena_over(buffer)
            call lay_out_query(self, memory, data%rows, data%columns, size(centers, 2), &
                size(nearest, 1), size(squares, kind=int64) > 0, manhattan, threads)
            call start_query(self, centers, measured=size(squares, kind=int64) > 0)
        end if

        chunk = chunk_size(data%rows, data%columns, size(centers, 2), threads)
        deadline = next_deadline()
        !$omp parallel num_threads(threads) private(first, last, start, thread)
        thread = omp_get_thread_num() + 1
        do while (claim_chunk(cursor, data%rows, chunk, deadline, first, last))
            if (self%method == direct) then
                call rank_directly(data, centers, manhattan, first, last, self%shifted(:, thread), &
                    self%measured(:, thread), nearest, squares)
                cycle
            end if
            do start = first, last, lanes
                call rank_rows(self, data, centers, start, int(min(last - start + 1, &
                    int(lanes, int64))), thread, nearest, squares)
            end do
        end do
        !$omp end parallel
    end subroutine find_nearest

    pure subroutine rank_directly(data, centers, manhattan, first, last, panel, costs, nearest, &
            squares)
        type(dataset), intent(in) :: data
        real(dp), intent(in), contiguous :: centers(:, :)
        logical, intent(in) :: manhattan
        integer(int64), intent(in) :: first, last
        real(dp), intent(out) :: panel(wide_lanes, data%columns)
        real(dp), intent(out) :: costs(wide_lanes, size(centers, 2) + tile_points)
        integer, intent(inout), contiguous :: nearest(:, :)
        real(dp), intent(inout), contiguous :: squares(:, :)

        real(dp) :: least(wide_lanes, most_wanted)
        integer(int64) :: start, rows(wide_lanes), ranked(wide_lanes, most_wanted)
        integer :: rank

        do start = first, last, wide_lanes
            rows = panel_rows(start, last)
            call sum_gaps(data, rows, size(centers, 2), centers, manhattan, panel, costs)
            call rank_gaps(size(centers, 2), costs, size(nearest, 1), least, ranked)
            do rank = 1, size(nearest, 1)
                nearest(rank, rows) = int(ranked(:, rank))
                if (size(squares, kind=int64) > 0) squares(rank, rows) = least(:, rank)
            end do
        end do
    end subroutine rank_directly

    !> Fills in the answers for a panel of rows.
    subroutine rank_rows(self, data, centers, start, count, thread, nearest, squares)
        type(query), intent(in) :: self
        type(dataset), intent(in) :: data
        real(dp), intent(in), contiguous :: centers(:, :)
        integer(int64), intent(in) :: start
        integer, intent(in) :: count, thread
        integer, intent(inout), contiguous :: nearest(:, :)
        real(dp), intent(inout), contiguous :: squares(:, :)

        integer, pointer, contiguous :: candidates(:)
        integer :: lane, wanted

        candidates => self%candidates(:, thread)
        wanted = size(nearest, 1)
        select case (self%method)
        case (rows_in_lanes)
            call screen_in_lanes(self%view, self%points(:, thread))
        case (coarse)
            call screen_coarsely(self%coarse_view, self%points(:, thread), self%digits(:, thread), &
                self%dots(:, thread))
        case default
            do lane = 1, count
                call settle_among_all(start + lane - 1)
            end do
        end select
    contains
        subroutine screen_in_lanes(view, panel)
            type(screen), intent(in) :: view
            real(sp), intent(out) :: panel(lanes, data%columns)

            integer(int32) :: keys(lanes, most_wanted + spare_ranks)
            integer(int64) :: rows(lanes)
            real(sp) :: blur(lanes), cutoff(lanes)
            integer :: contenders(lanes), depth, rank

            rows = start + min([(lane, lane=1, lanes)], count) - 1
            call stage_panel_of_rows(view, data, rows, panel, blur)
            depth = wanted + spare_ranks
            call smallest_keys(view, panel, depth, keys)

            ! The candidates are the ranks that the screen cannot put behind the last one wanted.
            cutoff = at_most(view, square_in(view, keys(:, wanted)), blur)
            contenders = depth
            do rank = wanted + 1, depth
                contenders = contenders - merge(1, 0, &
                    at_least(view, square_in(view, keys(:, rank)), blur) > cutoff)
            end do
            if (size(squares, kind=int64) == 0 .and. sum(contenders) == lanes) then
                nearest(1, start:start + count - 1) = iand(keys(:count, 1), view%place_mask)
                return
            end if
            do lane = 1, count
                if (contenders(lane) < min(depth, view%centers)) then
                    candidates(:contenders(lane)) = &
                        iand(keys(lane, :contenders(lane)), view%place_mask) + 1
                    call settle(rows(lane), contenders(lane))
                else
                    call settle_among_all(rows(lane))
                end if
            end do
        end subroutine screen_in_lanes

        subroutine screen_coarsely(view, point, digits, dots)
            type(coarse_screen), intent(in) :: view
            real(sp), intent(out) :: point(data%columns)
            integer(int16), intent(out) :: digits(data%columns, lanes)
            integer(int32), intent(out) :: dots(view%places, lanes)

            type(rounding) :: rounded(lanes)
            real(sp) :: blur
            integer :: contenders

            do lane = 1, whole_tiles(count)
                call stage_row(self%view, data, start + min(lane, count) - 1, point, blur)
                call round_to_digits(data%columns, point, digits(:, lane), rounded(lane))
            end do
            call take_dots(view, whole_tiles(count), digits, dots)
            do lane = 1, count
                call shortlist(view, rounded(lane), dots(:, lane), wanted, self%bounds(:, thread), &
                    self%flagged(:, thread), candidates, contenders)
                call settle(start + lane - 1, contenders)
            end do
        end subroutine screen_coarsely

        subroutine settle_among_all(row)
            integer(int64), intent(in) :: row

            integer :: center

            do center = 1, size(centers, 2)
                candidates(center) = center
            end do
            call settle(row, size(centers, 2))
        end subroutine settle_among_all

        !> Answers for a row from its candidates. A screen lists all centres for a bad row.
        subroutine settle(row, contenders)
            integer(int64), intent(in) :: row
            integer, intent(in) :: contenders

            real(dp) :: unused(2)
            integer :: ranked(2)

            if (size(squares, kind=int64) > 0) then
                call report(row, contenders, self%measured(:, thread), nearest(:, row), &
                    squares(:, row))
            else if (contenders == 1 .and. size(centers, 2) > 1) then
                nearest(1, row) = candidates(1) - 1
            else
                call sort_exactly(data, row, centers, candidates(:contenders), 1, ranked, unused)
                nearest(1, row) = ranked(1) - 1
            end if
        end subroutine settle

        subroutine report(row, contenders, measured, ranked, least)
            integer(int64), intent(in) :: row
            integer, intent(in) :: contenders
            real(dp), intent(out) :: measured(contenders + 3), least(wanted)
            integer, intent(out) :: ranked(wanted)

            integer :: entry

            call measure_listed(self%expanded, data, row, centers, candidates(:contenders), &
                self%shifted(:, thread), measured)
            do entry = 1, contenders
                call insert_sorted(measured(entry), candidates(entry), min(entry, wanted), &
                    entry <= wanted, ranked, least)
            end do
            ranked = ranked - 1
        end subroutine report
    end subroutine rank_rows

    !> The keys of the `depth` nearest centres to the row in each lane.
    pure subroutine smallest_keys(view, panel, depth, keys)
        type(screen), intent(in) :: view
        real(sp), intent(in) :: panel(lanes, view%columns)
        integer, intent(in) :: depth
        integer(int32), intent(out) :: keys(lanes, depth)

        integer :: place
        integer, parameter :: stride = 64, in_order(stride) = [(place, place=1, stride)]
        real(sp) :: screened(lanes, stride)

        if (depth == most_ranks) then
            call rank_each_lane(view%columns, panel, whole_tiles(view%centers), view%points, 0, &
                view%place_mask, depth, keys)
            return
        end if
        keys = no_key
        do place = 1, view%centers, stride
            associate (places => min(stride, view%centers - place + 1))
                call square_tiles(view%columns, panel, view%points(:, place:), &
                    whole_tiles(places), in_order, screened)
                call insert_in_lanes(places, screened, place - 1, view%place_mask, depth, keys)
            end associate
        end do
    end subroutine smallest_keys
end module queries
