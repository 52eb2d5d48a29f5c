!> Greedy k-means++ (Arthur and Vassilvitskii 2007): draw a few candidate rows in proportion to
!> their cost, and keep the one that lowers the total cost the most.
!>
!> It works on a jury of weighted rows, which Python draws when the data is large.
module seeding
    use datasets, only: dataset
    use juries, only: hear_candidates, judge_at, jury, seat_judges, trials
    use kinds, only: dp, int64
    use pacing, only: is_past
    implicit none (type, external)
    private
    public :: add_seeds

contains

    !> Adds seeds until all are chosen or the judges have only a share of their cost left, and says
    !> whether either came before the deadline.
    logical function add_seeds(data, judges, draws, share, seeds, known, heard, enough, threads, &
            deadline) result(complete)
        type(dataset), intent(in) :: data
        type(jury), intent(in) :: judges
        integer(int64), intent(inout) :: seeds(:)  !< Rows
        real(dp), intent(in) :: draws(trials, size(seeds))  !< Uniform numbers
        real(dp), intent(in) :: share, deadline
        integer, intent(in) :: known  !< Seeds that were chosen before this jury; at least 1
        integer, intent(inout) :: heard    !< Seeds that the judges know of; 0 at first
        real(dp), intent(inout) :: enough  !< The cost to stop at, once it is known
        integer, intent(in) :: threads

        integer(int64) :: candidates(trials)
        real(dp) :: total
        integer :: trial, winner, accepted

        if (heard == 0) call seat_judges(judges, data, seeds(1), threads)
        do
            if (heard < known) then
                accepted = min(trials, known - heard)
                candidates = seeds(heard + min([(trial, trial=1, trials)], accepted))
                call hear_candidates(judges, data, candidates, accepted, heard, threads, winner)
                heard = heard + accepted
            else
                total = sum(judges%block_costs)
                if (heard == known) enough = share * total
                complete = total <= enough
                if (complete) return
                do trial = 1, trials
                    candidates(trial) = judge_at(judges, total * draws(trial, heard + 1))
                end do
                call hear_candidates(judges, data, candidates, 0, heard, threads, winner)
                heard = heard + 1
                seeds(heard) = candidates(winner)
            end if
            complete = heard == size(seeds)
            if (complete) return
            if (is_past(deadline)) return
        end do
    end function add_seeds
end module seeding
