!> Weighted rows, the judges, that say how much each of a few candidate seeds would gain.
!>
!> They are screened as in module screens, but in a fixed order and without fused multiply-add, so
!> that every CPU gives the same verdict. Distances too short for the screen are taken in float64.
module juries
    use arenas, only: arena, take
    use datasets, only: dataset, scale_of
    use distances, only: quick_dot, quick_square
    use flags, only: flag, list_flagged
    use kinds, only: dp, int32, int64, sp
    use sampling, only: row_at
    use screens, only: clamped, convert_row, far_away
    implicit none (type, external)
    private
    public :: lay_out_jury, seat_judges, judge_at, hear_candidates

    integer, parameter, public :: trials = 8
    integer, parameter :: block_size = 256, tile_judges = 8
    real(sp), parameter :: shortest_in_blurs = 1000

    type, public :: jury
        integer(int64), pointer, contiguous :: rows(:) => null()  !< From 0, as are candidates
        real(dp), pointer, contiguous :: weights(:) => null()

        integer(int64) :: blocks
        real(dp) :: scale
        real(dp), pointer, contiguous :: offset(:) => null()
        real(sp), pointer, contiguous :: points(:, :) => null(), seeds(:, :) => null()
        real(sp), pointer, contiguous :: least_square(:) => null()  !< That the screen can give
        !> Squared distance to the nearest seed, in the screen's units, and which seed that is
        real(dp), pointer, contiguous :: costs(:) => null(), block_costs(:) => null()
        integer, pointer, contiguous :: owners(:) => null()

        ! The candidates: as they are, screened, and in the lanes of a panel
        real(dp), pointer, contiguous :: positions(:, :) => null()
        real(sp), pointer, contiguous :: candidates(:, :) => null(), panel(:, :) => null()
        !> By seed: its judges that cost less than this are nearer to it than to any candidate.
        real(dp), pointer, contiguous :: safe_cost(:) => null()
        !> By block: the other judges, their number, their distances, and each candidate's gain.
        integer, pointer, contiguous :: contested(:, :) => null(), contests(:) => null()
        real(dp), pointer, contiguous :: squares(:, :, :) => null(), gains(:, :) => null()
    end type jury

contains

    subroutine lay_out_jury(self, memory, judges, columns, seeds)
        type(jury), intent(out) :: self
        type(arena), intent(inout) :: memory
        integer(int64), intent(in) :: judges
        integer, intent(in) :: columns, seeds

        integer(int64) :: longest

        self%blocks = (judges + block_size - 1) / block_size
        longest = min(judges, int(block_size, int64)) + tile_judges
        call take(memory, self%offset, [integer(int64) :: columns])
        call take(memory, self%points, [integer(int64) :: columns, judges])
        call take(memory, self%seeds, [integer(int64) :: columns, seeds])
        call take(memory, self%least_square, [judges])
        call take(memory, self%costs, [judges])
        call take(memory, self%block_costs, [self%blocks])
        call take(memory, self%owners, [judges])
        call take(memory, self%positions, [integer(int64) :: columns, trials])
        call take(memory, self%candidates, [integer(int64) :: columns, trials])
        call take(memory, self%panel, [integer(int64) :: trials, columns])
        call take(memory, self%safe_cost, [integer(int64) :: seeds + tile_judges])
        call take(memory, self%contested, [longest, self%blocks])
        call take(memory, self%contests, [self%blocks])
        call take(memory, self%squares, [integer(int64) :: trials, longest, self%blocks])
        call take(memory, self%gains, [integer(int64) :: trials, self%blocks])
    end subroutine lay_out_jury

    !> Screens the judges about a row, as yet with no seed to be near.
    subroutine seat_judges(self, data, origin, threads)
        type(jury), intent(in) :: self
        type(dataset), intent(in) :: data
        integer(int64), intent(in) :: origin
        integer, intent(in) :: threads

        integer(int64) :: judge

        self%offset = data%x(:, origin + 1) * (scale_of(data, origin + 1) * self%scale)
        self%safe_cost(1) = 0
        !$omp parallel do num_threads(threads)
        do judge = 1, size(self%rows, kind=int64)
            call stage(self, data, self%rows(judge), self%points(:, judge), &
                self%least_square(judge))
            self%costs(judge) = huge(1.0_sp)
            self%owners(judge) = 1
        end do
    end subroutine seat_judges

    pure subroutine stage(self, data, row, point, least_square)
        type(jury), intent(in) :: self
        type(dataset), intent(in) :: data
        integer(int64), intent(in) :: row
        real(sp), intent(out) :: point(data%columns), least_square

        real(sp) :: blur

        call convert_row(data%columns, data%x(:, row + 1), scale_of(data, row + 1) * self%scale, &
            self%offset, point, blur)
        if (blur >= far_away) point = clamped(point)
        least_square = min(shortest_in_blurs * blur, far_away)**2
    end subroutine stage

    !> The row of the judge at which the running total of weighted costs passes `position`.
    pure function judge_at(self, position) result(row)
        type(jury), intent(in) :: self
        real(dp), intent(in) :: position
        integer(int64) :: row

        integer(int64) :: block, within
        real(dp) :: left, unused

        call row_at(self%block_costs, self%weights(:0), position, block, left)
        associate (first => first_in(block), last => last_in(self, block))
            call row_at(self%costs(first:last), self%weights(first:last), left, within, unused)
            row = self%rows(first + within - 1)
        end associate
    end function judge_at

    !> Makes seeds of the first `accepted` candidate rows or, if that is 0, of the one that gains
    !> the most, which `winner` then names.
    subroutine hear_candidates(self, data, rows, accepted, seeds, threads, winner)
        type(jury), intent(in) :: self
        type(dataset), intent(in) :: data
        integer(int64), intent(in) :: rows(trials)
        integer, intent(in) :: accepted, threads
        integer, intent(in) :: seeds  !< So far
        integer, intent(out) :: winner

        real(sp) :: least_squares(trials)
        integer(int64) :: block
        integer :: trial, first

        do trial = 1, trials
            call place(self%positions(:, trial), self%candidates(:, trial), self%panel)
        end do
        !$omp parallel num_threads(threads) private(first)
        call find_safe_costs(self, seeds, maxval(least_squares))
        !$omp do schedule(static)
        do block = 1, self%blocks
            call judge_block(self, data, block)
        end do
        first = merge(1, maxloc(sum(self%gains, dim=2), dim=1), accepted > 0)
        !$omp master
        winner = first
        !$omp end master
        !$omp do schedule(static)
        do block = 1, self%blocks
            call award_block(self, block, first, max(first, accepted), seeds + 1)
        end do
        !$omp end do nowait
        !$omp end parallel
        do trial = winner, max(winner, accepted)
            self%seeds(:, seeds + 1 + trial - winner) = self%candidates(:, trial)
        end do
    contains
        subroutine place(position, point, panel)
            real(dp), intent(out) :: position(data%columns)
            real(sp), intent(out) :: point(data%columns)
            real(sp), intent(inout) :: panel(trials, data%columns)

            position = data%x(:, rows(trial) + 1) * scale_of(data, rows(trial) + 1)
            call stage(self, data, rows(trial), point, least_squares(trial))
            panel(trial, :) = point
        end subroutine place
    end subroutine hear_candidates

    !> By the triangle inequality, a candidate cannot win a judge that lies within half the way
    !> from its seed to the candidate.
    subroutine find_safe_costs(self, seeds, least_square)
        type(jury), intent(in) :: self
        integer, intent(in) :: seeds
        real(sp), intent(in) :: least_square

        real(dp) :: squares(trials, tile_judges)
        integer :: listed(tile_judges), done, next

        !$omp do schedule(static)
        do done = 0, seeds - 1, tile_judges
            listed = min(done + [(next, next=1, tile_judges)], seeds)
            call square_candidates(size(self%panel, 2), self%panel, self%seeds, tile_judges, &
                listed, squares)
            self%safe_cost(done + 1:done + tile_judges) = &
                0.248_dp * (minval(squares, dim=1) - least_square)
        end do
    end subroutine find_safe_costs

    !> Sums what a block of judges would gain from each candidate.
    subroutine judge_block(self, data, block)
        type(jury), intent(in) :: self
        type(dataset), intent(in) :: data
        integer(int64), intent(in) :: block

        integer(int64) :: first

        first = first_in(block)
        call judge(int(last_in(self, block) - first + 1), self%weights(first:), &
            self%costs(first:), self%owners(first:), self%least_square(first:), self%safe_cost, &
            self%contests(block), self%contested(:, block), self%squares(:, :, block))
    contains
        subroutine judge(length, weights, costs, owners, least_square, safe_cost, count, &
                contested, squares)
            integer, intent(in) :: length, owners(length)
            real(dp), intent(in) :: weights(length), costs(length), safe_cost(size(self%safe_cost))
            real(sp), intent(in) :: least_square(length)
            integer, intent(out) :: count, contested(length + tile_judges)
            real(dp), intent(out) :: squares(trials, length + tile_judges)

            integer(int32) :: flagged(block_size)
            real(dp) :: gains(trials)
            integer :: entry, trial

            flagged(:length) = flag(costs > safe_cost(owners))
            call list_flagged(length, flagged, contested, count)
            contested(count + 1:count + tile_judges) = 1
            call square_candidates(data%columns, self%panel, self%points(:, first:), &
                count + modulo(-count, tile_judges), contested, squares)
            do entry = 1, count
                if (least_of(squares(:, entry)) >= least_square(contested(entry))) cycle
                do trial = 1, trials
                    if (squares(trial, entry) >= least_square(contested(entry))) cycle
                    squares(trial, entry) = quick_square(data, &
                        self%rows(first + contested(entry) - 1) + 1, self%positions(:, trial)) &
                        * self%scale * self%scale
                end do
            end do
            gains = 0
            do entry = 1, count
                !$omp simd
                do trial = 1, trials
                    gains(trial) = gains(trial) + weights(contested(entry)) &
                        * max(0.0_dp, costs(contested(entry)) - squares(trial, entry))
                end do
            end do
            self%gains(:, block) = gains
        end subroutine judge
    end subroutine judge_block

    pure real(dp) function least_of(squares)
        real(dp), intent(in) :: squares(trials)

        integer :: trial

        least_of = huge(least_of)
        !GCC$ unroll 1
        do trial = 1, trials / 2
            least_of = min(least_of, squares(trial), squares(trial + trials / 2))
        end do
    end function least_of

    pure subroutine square_candidates(columns, panel, points, count, listed, squares)
        integer, intent(in) :: columns
        integer, intent(in) :: count  !< A multiple of tile_judges
        real(sp), intent(in) :: panel(trials, columns)
        real(sp), intent(in), contiguous :: points(:, :)
        integer, intent(in) :: listed(count)
        real(dp), intent(out) :: squares(trials, count)

        real(sp) :: total(trials, tile_judges)
        integer :: done, column, point, lane

        do done = 0, count - 1, tile_judges
            include "tile.inc"
            !GCC$ unroll 8
            do point = 1, tile_judges
                !$omp simd
                do lane = 1, trials
                    squares(lane, done + point) = total(lane, point)
                end do
            end do
        end do
    contains
        pure real(sp) function term(lane, point, column)
            integer, intent(in) :: lane, point, column

            term = (panel(lane, column) - points(column, listed(done + point)))**2
        end function term
    end subroutine square_candidates

    !> Gives some candidates, which become the seeds from `seed` on, the judges nearer to them.
    subroutine award_block(self, block, first_trial, last_trial, seed)
        type(jury), intent(in) :: self
        integer(int64), intent(in) :: block
        integer, intent(in) :: first_trial, last_trial, seed

        associate (first => first_in(block), last => last_in(self, block))
            call award(self%contests(block), self%contested(:, block), self%squares(:, :, block), &
                int(last - first + 1), self%costs(first:last), self%owners(first:last))
            self%block_costs(block) = quick_dot(int(last - first + 1), self%costs(first:last), &
                self%weights(first:last))
        end associate
    contains
        subroutine award(count, contested, squares, length, costs, owners)
            integer, intent(in) :: count, contested(count), length
            real(dp), intent(in) :: squares(trials, count)
            real(dp), intent(inout) :: costs(length)
            integer, intent(inout) :: owners(length)

            integer :: entry, trial

            do trial = first_trial, last_trial
                do entry = 1, count
                    associate (judge => contested(entry))
                        ! Without a branch: a later seed has the higher number.
                        owners(judge) = max(owners(judge), iand(seed + trial - first_trial, &
                            flag(squares(trial, entry) < costs(judge))))
                        costs(judge) = min(costs(judge), squares(trial, entry))
                    end associate
                end do
            end do
        end subroutine award
    end subroutine award_block

    pure integer(int64) function first_in(block)
        integer(int64), intent(in) :: block

        first_in = (block - 1) * block_size + 1
    end function first_in

    pure integer(int64) function last_in(self, block)
        type(jury), intent(in) :: self
        integer(int64), intent(in) :: block

        last_in = min(block * block_size, size(self%rows, kind=int64))
    end function last_in
end module juries
