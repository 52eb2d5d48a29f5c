!> The nearest of fixed centres, for rows that have no bounds and have not been checked.
!> Centres are numbered from 0 in the results, and -1 marks a row with no finite distance.
module queries
    use batches, only: batch, fill_batch, most_wanted
    use bound_checks, only: check_candidates, check_search
    use candidates, only: find_nearest, list_candidates, screen_batch
    use datasets, only: dataset
    use decisions, only: decide, insert_sorted
    use direct_distances, only: measure_directly, panel_rows, rank_costs, wide_lanes
    use distances, only: exact_squares, parts
    use finders, only: direct, open_batch
    use kinds, only: checked, dp, int64, tile_points
    use loops, only: loop, loop_chunk
    use query_plans, only: query_plan
    implicit none (type, external)
    private

    !> Finds each row's nearest centres and, unless `squares` is empty, its squared or Manhattan
    !> distances to them.
    type, extends(loop), public :: query
        type(query_plan), pointer :: plan => null()
        type(dataset) :: data
        real(dp), pointer, contiguous :: centers(:, :) => null()
        integer, pointer, contiguous :: nearest(:, :) => null()
        real(dp), pointer, contiguous :: squares(:, :) => null()
    contains
        procedure :: body => answer_chunk
    end type query

contains

    subroutine answer_chunk(self, chunk)
        class(query), intent(inout) :: self
        type(loop_chunk), intent(in) :: chunk

        type(batch), pointer :: found
        integer(int64) :: start

        associate (plan => self%plan)
            if (plan%method == direct) then
                call rank_directly(self%data, self%centers, plan%manhattan, chunk%first, &
                    chunk%last, plan%points(:, chunk%thread), plan%squares(:, chunk%thread), &
                    self%nearest, self%squares)
                return
            end if
            found => open_batch(plan%finder, chunk%thread, plan%request)
            do start = chunk%first, chunk%last, found%capacity
                call fill_batch(found, start, chunk%last)
                if (size(self%squares, kind=int64) == 0) then
                    call find_nearest(plan%finder, found, self%data, self%centers)
                    call count_from_zero(found%count, found%center, self%nearest(:, start:))
                else
                    call screen_batch(plan%finder, found, self%data)
                    call measure_candidates(plan, found, self%data, self%centers, plan%squares(:, &
                        chunk%thread), self%nearest(:, start:), self%squares(:, start:))
                end if
            end do
        end associate
    end subroutine answer_chunk

    pure subroutine count_from_zero(count, centers, labels)
        integer, intent(in) :: count, centers(count)
        integer, intent(out) :: labels(count)

        labels = centers - 1
    end subroutine count_from_zero

    !> Decides by the distances that are reported, so that they are in order.
    subroutine measure_candidates(plan, found, data, centers, measured, nearest, squares)
        type(query_plan), intent(in) :: plan
        type(batch), intent(inout) :: found
        type(dataset), intent(in) :: data
        real(dp), intent(in), contiguous :: centers(:, :)
        real(dp), intent(out), contiguous :: measured(:)  !< Scratch
        integer, intent(out) :: nearest(plan%request%wanted, found%count)
        real(dp), intent(out) :: squares(plan%request%wanted, found%count)

        integer :: member, count, entry, wanted, ranked(most_wanted + 1)

        wanted = size(nearest, 1)
        if (checked) call check_search(plan%finder, found, data, centers)
        do member = 1, found%count
            call list_candidates(plan%finder, found, member, count)
            if (checked) call check_candidates(found, member, count, data, centers)
            if (data%columns >= parts) then
                call decide(data, found%row(member), centers, found%candidates(:count), wanted, &
                    ranked, measured)
                nearest(:, member) = ranked(:wanted)
                squares(:, member) = measured(:wanted)
                cycle
            end if
            ! The same answer, with less to do for each centre.
            call exact_squares(data, found%row(member), centers, found%candidates(:count), measured)
            do entry = 1, count
                call insert_sorted(measured(entry), found%candidates(entry), min(entry, wanted), &
                    entry <= wanted, nearest(:, member), squares(:, member))
            end do
        end do
        nearest = nearest - 1
    end subroutine measure_candidates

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
            call measure_directly(data, rows, size(centers, 2), centers, manhattan, panel, costs)
            call rank_costs(size(centers, 2), costs, size(nearest, 1), least, ranked)
            do rank = 1, size(nearest, 1)
                nearest(rank, rows) = int(ranked(:, rank))
                if (size(squares, kind=int64) > 0) squares(rank, rows) = least(:, rank)
            end do
        end do
    end subroutine rank_directly
end module queries
