!> Facts about the build, and its threads.
module runtime_entries
    use batches, only: most_wanted
    use helpers, only: end_helpers, forget_helpers, shared_time, waiting_time
    use kinds, only: compiler, int32, int64
    use omp_lib, only: omp_get_max_threads
    use sampling, only: section_rows
    use seed_samples, only: trials
    use tables, only: euclidean_distance, half_square, manhattan_distance
    use tuning, only: forced, path_names
    implicit none (type, external)
    public

contains

    subroutine constants(most_ranked, seeding_trials, measures, sampling_section)
        integer(int32), intent(out) :: most_ranked, seeding_trials, measures(3), sampling_section

        most_ranked = most_wanted
        seeding_trials = trials
        sampling_section = section_rows
        measures = [euclidean_distance, manhattan_distance, half_square]
    end subroutine constants

    !> For tests: forces one of the choices in module tuning or, with -1, frees it.
    subroutine force_path(name, value, is_known)
        character(len=*), intent(in) :: name
        integer(int32), intent(in) :: value
        integer(int32), intent(out) :: is_known

        is_known = count(path_names == name)
        where (path_names == name) forced = value
    end subroutine force_path

    !> That of OMP_NUM_THREADS or threadpoolctl.
    subroutine thread_limit(limit)
        integer(int32), intent(out) :: limit

        limit = omp_get_max_threads()
    end subroutine thread_limit

    subroutine before_fork()
        call end_helpers()
    end subroutine before_fork

    subroutine after_fork_in_child()
        call forget_helpers()
    end subroutine after_fork_in_child

    subroutine helper_times(nanoseconds)
        integer(int64), intent(out) :: nanoseconds(2)

        nanoseconds = [shared_time, waiting_time]
    end subroutine helper_times

    subroutine name_compiler(name)
        character(len=100), intent(out) :: name

        name = compiler
    end subroutine name_compiler
end module runtime_entries
