!> Greedy k-means++ (Arthur and Vassilvitskii 2007): draw a few candidate rows in proportion to
!> their cost, and keep the one that lowers the total cost the most.
!>
!> It works on a weighted list of rows, the judges, which Python draws when the data is large.
!> Distances are exact and sums are taken by fixed blocks, so every CPU picks the same rows.
module seeding
    use arenas, only: arena, take
    use datasets, only: dataset, scale_of
    use distances, only: exact_lanes, exact_rows, exact_tiles
    use flags, only: flag, list_flagged
    use kinds, only: dp, int32, int64
    use pacing, only: is_past
    implicit none (type, external)
    private
    public :: lay_out_seeding, add_seeds

    integer, parameter :: block_size = 256

    type, public :: jury
        integer(int64), pointer, contiguous :: rows(:) => null()
        real(dp), pointer, contiguous :: weights(:) => null()
        real(dp), pointer, contiguous :: costs(:) => null()  !< Squared distance to the nearest seed
        integer, pointer, contiguous :: owners(:) => null()  !< Which seed that is

        integer(int64) :: blocks
        real(dp), pointer, contiguous :: block_costs(:) => null()
        real(dp), pointer, contiguous :: panel(:, :) => null()  !< The candidates
        !> By seed: its judges that cost less than this are nearer to it than to any candidate.
        real(dp), pointer, contiguous :: safe_cost(:) => null()
        !> By block: the other judges, their number, their distances, and each candidate's gain.
        integer, pointer, contiguous :: contested(:, :) => null(), contests(:) => null()
        real(dp), pointer, contiguous :: squares(:, :, :) => null(), gains(:, :) => null()
    end type jury

contains

    subroutine lay_out_seeding(self, memory, judges, columns, seeds)
        type(jury), intent(out) :: self
        type(arena), intent(inout) :: memory
        integer(int64), intent(in) :: judges
        integer, intent(in) :: columns, seeds

        integer(int64) :: longest

        self%blocks = (judges + block_size - 1) / block_size
        longest = min(judges, int(block_size, int64)) + exact_rows
        call take(memory, self%block_costs, [self%blocks])
        call take(memory, self%panel, [integer(int64) :: exact_lanes, columns])
        call take(memory, self%safe_cost, [integer(int64) :: seeds + exact_rows])
        call take(memory, self%contested, [longest, self%blocks])
        call take(memory, self%contests, [self%blocks])
        call take(memory, self%squares, [integer(int64) :: exact_lanes, longest, self%blocks])
        call take(memory, self%gains, [integer(int64) :: exact_lanes, self%blocks])
    end subroutine lay_out_seeding

    !> Adds seeds until all are chosen or the judges' cost is down to `enough`, and says whether
    !> either came before the deadline.
    logical function add_seeds(data, self, draws, enough, seeds, chosen, threads, deadline) &
            result(complete)
        type(dataset), intent(in) :: data
        type(jury), intent(inout) :: self
        real(dp), intent(in) :: draws(:, :)  !< Uniform numbers, by candidate and seed
        real(dp), intent(in) :: enough, deadline
        integer(int64), intent(inout) :: seeds(:)  !< Rows
        integer, intent(inout) :: chosen
        integer, intent(in) :: threads

        integer(int64) :: candidates(exact_lanes), block
        real(dp) :: gains(exact_lanes), total
        integer :: trial, winner

        do block = 1, self%blocks
            call sum_block(self, block)
        end do
        do
            total = sum(self%block_costs)
            complete = chosen == size(seeds) .or. total <= enough
            if (complete) return
            do trial = 1, exact_lanes
                candidates(trial) = candidates(1)
                if (trial <= size(draws, 1)) then
                    candidates(trial) = self%rows(judge_at(self, total * draws(trial, chosen + 1)))
                end if
                self%panel(trial, :) = data%x(:, candidates(trial)) &
                    * scale_of(data, candidates(trial))
            end do

            !$omp parallel num_threads(threads) private(gains)
            call find_safe_costs(data, self, seeds(:chosen))
            !$omp do schedule(static)
            do block = 1, self%blocks
                call judge_block(data, self, block)
            end do
            gains = sum(self%gains, dim=2)
            !$omp master
            winner = maxloc(gains, dim=1)
            !$omp end master
            !$omp do schedule(static)
            do block = 1, self%blocks
                call award_block(self, block, maxloc(gains, dim=1), chosen + 1)
            end do
            !$omp end do nowait
            !$omp end parallel
            chosen = chosen + 1
            seeds(chosen) = candidates(winner)
            if (is_past(deadline)) return
        end do
    end function add_seeds

    !> The judge at which the running total of weighted costs passes `position`. Should rounding
    !> carry it past the end, the last one with any cost.
    pure function judge_at(self, position) result(found)
        type(jury), intent(in) :: self
        real(dp), intent(in) :: position
        integer(int64) :: found

        integer(int64) :: block, within, judge
        real(dp) :: left, left_within

        within = 1
        left = position
        left_within = position
        do block = 1, self%blocks
            if (self%block_costs(block) == 0) cycle
            within = block
            left_within = left
            left = left - self%block_costs(block)
            if (left < 0) exit
        end do
        found = 1
        do judge = first_in(within), last_in(self, within)
            if (self%weights(judge) * self%costs(judge) > 0) found = judge
            left_within = left_within - self%weights(judge) * self%costs(judge)
            if (left_within < 0) exit
        end do
    end function judge_at

    !> By the triangle inequality, a candidate cannot win a judge that lies within half the way
    !> from its seed to the candidate.
    subroutine find_safe_costs(data, self, seeds)
        type(dataset), intent(in) :: data
        type(jury), intent(in) :: self
        integer(int64), intent(in) :: seeds(:)

        real(dp) :: squares(exact_lanes, exact_rows)
        integer(int64) :: rows(exact_rows)
        integer :: done, next

        !$omp do schedule(static)
        do done = 0, size(seeds) - 1, exact_rows
            do next = 1, exact_rows
                rows(next) = seeds(min(done + next, size(seeds)))
            end do
            call exact_tiles(data, exact_rows, rows, self%panel, .false., squares)
            self%safe_cost(done + 1:done + exact_rows) = 0.2499_dp * minval(squares, dim=1)
        end do
    end subroutine find_safe_costs

    !> Sums what a block of judges would gain from each candidate.
    subroutine judge_block(data, self, block)
        type(dataset), intent(in) :: data
        type(jury), intent(in) :: self
        integer(int64), intent(in) :: block

        integer(int64) :: first

        first = first_in(block)
        call judge(int(last_in(self, block) - first + 1), self%rows(first:), self%weights(first:), &
            self%costs(first:), self%owners(first:), self%safe_cost, self%contests(block), &
            self%contested(:, block), self%squares(:, :, block))
    contains
        subroutine judge(length, rows, weights, costs, owners, safe_cost, count, contested, squares)
            integer, intent(in) :: length, owners(length)
            integer(int64), intent(in) :: rows(length)
            real(dp), intent(in) :: weights(length), costs(length), safe_cost(size(self%safe_cost))
            integer, intent(out) :: count, contested(length + exact_rows)
            real(dp), intent(out) :: squares(exact_lanes, length + exact_rows)

            integer(int32) :: flagged(block_size)
            integer(int64) :: contested_rows(block_size + exact_rows)
            real(dp) :: gains(exact_lanes)
            integer :: entry, lane

            flagged(:length) = flag(costs > safe_cost(owners))
            call list_flagged(length, flagged, contested, count)
            contested(count + 1:count + exact_rows) = 1
            contested_rows(:count + exact_rows) = rows(contested(:count + exact_rows))
            call exact_tiles(data, count, contested_rows, self%panel, .false., squares)
            gains = 0
            do entry = 1, count
                !$omp simd
                do lane = 1, exact_lanes
                    gains(lane) = gains(lane) + weights(contested(entry)) &
                        * max(0.0_dp, costs(contested(entry)) - squares(lane, entry))
                end do
            end do
            self%gains(:, block) = gains
        end subroutine judge
    end subroutine judge_block

    !> Gives the winning candidate, now seed number `seed`, the judges that are nearer to it.
    subroutine award_block(self, block, winner, seed)
        type(jury), intent(in) :: self
        integer(int64), intent(in) :: block
        integer, intent(in) :: winner, seed

        integer(int64) :: judge
        integer :: entry
        logical :: changed

        changed = .false.
        do entry = 1, self%contests(block)
            judge = first_in(block) + self%contested(entry, block) - 1
            if (.not. self%squares(winner, entry, block) < self%costs(judge)) cycle
            self%owners(judge) = seed
            self%costs(judge) = self%squares(winner, entry, block)
            changed = .true.
        end do
        if (changed) call sum_block(self, block)
    end subroutine award_block

    subroutine sum_block(self, block)
        type(jury), intent(in) :: self
        integer(int64), intent(in) :: block

        self%block_costs(block) = weighted_sum(int(last_in(self, block) - first_in(block) + 1), &
            self%weights(first_in(block):), self%costs(first_in(block):))
    end subroutine sum_block

    !> In eight fixed parts, which vectorises and yet rounds the same on every CPU.
    pure function weighted_sum(length, weights, costs) result(total)
        integer, intent(in) :: length
        real(dp), intent(in) :: weights(length), costs(length)
        real(dp) :: total

        real(dp) :: parts(8)
        integer :: done, part

        parts = 0
        do done = 0, length - 8, 8
            !$omp simd
            do part = 1, 8
                parts(part) = parts(part) + weights(done + part) * costs(done + part)
            end do
        end do
        done = length - mod(length, 8)
        total = sum(parts) + sum(weights(done + 1:) * costs(done + 1:))
    end function weighted_sum

    pure integer(int64) function first_in(block)
        integer(int64), intent(in) :: block

        first_in = (block - 1) * block_size + 1
    end function first_in

    pure integer(int64) function last_in(self, block)
        type(jury), intent(in) :: self
        integer(int64), intent(in) :: block

        last_in = min(block * block_size, size(self%rows, kind=int64))
    end function last_in
end module seeding
