//! What the sandbox shows when it is given no manifests.

use muster_api::document::parse;

use super::Chapter;
use crate::error::Error;
use muster_api::manifest::Batch;

/// Each chapter's caption and manifests. The numbers are those of the default [`NodePool`](crate::NodePool).
const STORY: [(&str, &str); 4] = [
    (
        "Teams vision and language share 128 GPUs. Each is promised 64, and may borrow what the other leaves idle.",
        include_str!("story/queues.yaml"),
    ),
    (
        "Vision submits three jobs of 24 GPUs, each within one rack. That is 8 above its share, so it borrows.",
        include_str!("story/vision.yaml"),
    ),
    (
        "Language takes 24 GPUs in the last rack. That leaves 32 free, 8 in each rack.",
        include_str!("story/finetune.yaml"),
    ),
    (
        "Language now wants 32 GPUs in one rack. Quota alone would admit and strand it. Muster checks the nodes.",
        include_str!("story/pretrain.yaml"),
    ),
];

pub(super) fn chapters() -> Result<Vec<Chapter>, Error> {
    let chapter = |(caption, yaml): (_, &str)| {
        let documents = parse("the built-in story", yaml.as_bytes()).map_err(Error::Read)?;
        Ok(Chapter { caption: Some(caption), batch: Batch::of_documents(documents)? })
    };
    STORY.into_iter().map(chapter).collect()
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::batch::v1::Job;
    use serde::Deserialize;

    use super::super::hardware::pools_for;
    use super::*;
    use crate::GPU;
    use muster_api::manifest::Role;

    #[test]
    fn the_captions_numbers_are_those_of_the_manifests() {
        let chapters = chapters().unwrap();
        let gpus = |job: Job| {
            let spec = job.spec.unwrap();
            let limits = spec.template.spec.unwrap().containers.remove(0).resources.unwrap().limits.unwrap();
            spec.parallelism.unwrap() * limits[GPU].0.parse::<i32>().unwrap()
        };

        let jobs = chapters.iter().flat_map(|chapter| chapter.batch.with_role(Role::Work));
        let sizes: Vec<_> = jobs.map(|job| gpus(Job::deserialize(&job.value).unwrap())).collect();
        assert_eq!(sizes, [24, 24, 24, 24, 32]);
        let pools: Vec<_> = pools_for(&chapters[0].batch).iter().map(|pool| pool.describe()).collect();
        assert_eq!(pools, ["16 nodes of 8 GPUs, in 4 racks"]);
    }
}
