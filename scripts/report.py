"""Write the study up as one self-contained page."""

from knnflow.pipeline.job import Job, run_job
from knnflow.report.page import report_page


def main(job: Job) -> None:
    job.output("report.html").write_text(report_page(job.results), "utf-8")


if __name__ == "__main__":
    run_job(main)
