# Lists the functions and error codes that the toolkit's headers declare, for src/api to include.

function(matches_in result text pattern)
  string(REGEX MATCHALL "${pattern}" found "${text}")
  list(TRANSFORM found REPLACE "${pattern}" "\\1")
  list(REMOVE_DUPLICATES found)
  set(${result} "${found}" PARENT_SCOPE)
endfunction()

function(write_status_list header pattern output)
  file(READ "${header}" text)
  matches_in(names "${text}" "\n +(${pattern}) += +[0-9]")
  list(TRANSFORM names REPLACE "(.+)" "STATUS(\\1)\n")
  string(JOIN "" content ${names})
  file(CONFIGURE OUTPUT "${output}" CONTENT "${content}")
endfunction()

# A function's Nth version in this header is the symbol with _vN.
function(write_revision_list header output)
  file(READ "${header}" text)
  matches_in(revisions "${text}" "\\*PFN_(cu[A-Za-z0-9]+_v[0-9]+)\\)")
  list(TRANSFORM revisions REPLACE "(.+)_v(.+)" "{\"\\1\", \\2},\n")
  string(JOIN "" content ${revisions})
  file(CONFIGURE OUTPUT "${output}" CONTENT "${content}")
endfunction()

function(write_entry_points include_dir output_dir)
  file(GLOB headers "${include_dir}/cuda.h" "${include_dir}/cuda_runtime_api.h"
       "${include_dir}/cuda_*_interop.h" "${include_dir}/cuda[EGPV]*.h")
  set(text "")
  foreach(header IN LISTS headers)
    file(READ "${header}" part)
    string(APPEND text "${part}")
  endforeach()

  set(name "cu[A-Za-z0-9_]+")
  matches_in(declared "${text}" "CUDA[RT]*API[ \n]+(${name}) *\\(")
  matches_in(revised "${text}" "# *define +${name} +[A-Z_(]*(${name}_v[0-9])")
  matches_in(ptds "${text}" "_API_PTDS\\((${name})\\)")
  matches_in(ptsz "${text}" "_API_PTSZ\\((${name})\\)")
  list(APPEND ptsz __cudaLaunchKernel)
  list(APPEND revised cuGraphInstantiateWithFlags) # declared only through a macro
  set(plain ${declared} ${revised} ${ptds} ${ptsz})
  list(REMOVE_DUPLICATES plain)
  list(FILTER plain EXCLUDE REGEX "_pt[ds][sz]$")

  list(TRANSFORM plain REPLACE "(.+)" "entry_point \\1\n")
  list(TRANSFORM ptds REPLACE "(.+)" "per_thread \\1_ptds, \\1\n")
  list(TRANSFORM ptsz REPLACE "(.+)" "per_thread \\1_ptsz, \\1\n")
  string(JOIN "" content ${plain} ${ptds} ${ptsz})
  file(CONFIGURE OUTPUT "${output_dir}/entry_points.inc" CONTENT "${content}")

  string(REGEX REPLACE "[a-z_]+ cu[A-Z][^\n]*\n" "" content "${content}")
  string(REGEX REPLACE "entry_point ([^\n]+)" "forward \\1, \\1" content "${content}")
  string(REPLACE "per_thread " "forward_per_thread " content "${content}")
  file(CONFIGURE OUTPUT "${output_dir}/runtime_entry_points.inc" CONTENT "${content}")

  write_revision_list("${include_dir}/cudaTypedefs.h" "${output_dir}/driver_revisions.inc")
  write_status_list("${include_dir}/driver_types.h" "cudaSuccess|cudaError[A-Za-z0-9]+"
                    "${output_dir}/runtime_statuses.inc")
  write_status_list("${include_dir}/cuda.h" "CUDA_SUCCESS|CUDA_ERROR_[A-Z0-9_]+"
                    "${output_dir}/driver_statuses.inc")
endfunction()
