!> Greedy k-means++ (Arthur and Vassilvitskii 2007): draw a few candidate rows in proportion to
!> their cost, and keep the one that lowers the total cost the most.
!>
!> It works on a sample of weighted rows, which Python draws when the data is large.
module seeding
    use kinds, only: checked, dp, int64
    use pacing, only: is_due, timer
    use sampling, only: row_at
    use seed_samples, only: accept_candidates, best_candidate, block_rows, screen_candidates, &
        seed_sample, trials
    use seeding_checks, only: check_screened
    implicit none (type, external)
    private
    public :: add_seeds

contains

    !> Adds seeds until all are chosen or the sample has only a share of its cost left, and says
    !> whether either came before a pause.
    logical function add_seeds(sample, draws, share, seeds, known, enough, clock) result(complete)
        type(seed_sample), intent(inout) :: sample
        integer(int64), intent(inout) :: seeds(:)  !< Rows
        real(dp), intent(in) :: draws(trials, size(seeds))  !< Uniform numbers
        real(dp), intent(in) :: share
        integer, intent(in) :: known       !< Seeds that were chosen before this sample; at least 1
        real(dp), intent(inout) :: enough  !< The cost to stop at, once it is known
        type(timer), intent(inout) :: clock

        integer(int64) :: candidates(trials)
        real(dp) :: total
        integer :: trial, best, count

        do
            if (sample%seeds < known) then
                count = min(trials, known - sample%seeds)
                call screen_candidates(sample, seeds(sample%seeds &
                    + min([(trial, trial=1, trials)], count)))
                if (checked) call check_screened(sample)
                call accept_candidates(sample, 1, count)
            else
                total = sum(sample%block_costs)
                if (sample%seeds == known) enough = share * total
                complete = total <= enough
                if (complete) return
                candidates = [(drawn(total * draws(trial, sample%seeds + 1)), trial=1, trials)]
                call screen_candidates(sample, candidates)
                if (checked) call check_screened(sample)
                best = best_candidate(sample)
                call accept_candidates(sample, best, best)
                seeds(sample%seeds) = candidates(best)
            end if
            complete = sample%seeds == size(seeds)
            if (complete) return
            if (is_due(clock)) return
        end do
    contains
        !> The row at which the running total of weighted costs passes `position`.
        pure integer(int64) function drawn(position)
            real(dp), intent(in) :: position

            integer(int64) :: block, within
            real(dp) :: left, unused

            call row_at(sample%block_costs, sample%weights(:0), position, block, left)
            associate (first => (block - 1) * block_rows + 1, &
                    last => min(block * block_rows, size(sample%rows, kind=int64)))
                call row_at(sample%costs(first:last), sample%weights(first:last), left, within, &
                    unused)
                drawn = sample%rows(first + within - 1)
            end associate
        end function drawn
    end function add_seeds
end module seeding
