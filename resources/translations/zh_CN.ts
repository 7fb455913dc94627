<?xml version="1.0" encoding="utf-8"?>
<!DOCTYPE TS>
<!-- Written by a language model. No native speaker has reviewed it. -->
<TS version="2.1" language="zh_CN" sourcelanguage="en">
<context>
    <name>twindeck</name>
    <message>
        <source>%1</source>
        <translation>%1</translation>
    </message>
    <message>
        <source>%1 %2</source>
        <translation>%1 %2</translation>
    </message>
    <message>
        <source>%1 %2 (%3)</source>
        <translation>%1 %2（%3）</translation>
    </message>
    <message>
        <source>%1 %2 (twin %3)</source>
        <translation>%1 %2（孪生体 %3）</translation>
    </message>
    <message>
        <source>%1 %2 s later</source>
        <translation>%1层晚 %2 秒</translation>
    </message>
    <message>
        <source>%1 (%2)</source>
        <translation>%1（%2）</translation>
    </message>
    <message>
        <source>%1 (automatic)</source>
        <translation>%1（自动）</translation>
    </message>
    <message>
        <source>%1 (confirmed)</source>
        <translation>%1（已确认）</translation>
    </message>
    <message>
        <source>%1 (corrected from %2)</source>
        <translation>%1（由“%2”更正）</translation>
    </message>
    <message>
        <source>%1 (needs %2)</source>
        <translation>%1（需要%2）</translation>
    </message>
    <message>
        <source>%1 (or %2)</source>
        <translation>%1（或为%2）</translation>
    </message>
    <message>
        <source>%1 across the line</source>
        <translation>%1 的产线发布</translation>
    </message>
    <message>
        <source>%1 and another %2</source>
        <translation>%1和%2</translation>
    </message>
    <message>
        <source>%1 asks for control.</source>
        <translation>%1 请求控制权。</translation>
    </message>
    <message>
        <source>%1 at %2 is %3, past its limit of %4</source>
        <translation>%2 的%1为 %3，超出限值 %4</translation>
    </message>
    <message>
        <source>%1 at %2.</source>
        <translation>%1，发生于 %2。</translation>
    </message>
    <message>
        <source>%1 at %2. %3</source>
        <translation>%2：%1。%3</translation>
    </message>
    <message>
        <source>%1 bears commands that are %2 ms late</source>
        <translation>%1 可承受 %2 ms 的指令延迟</translation>
    </message>
    <message>
        <source>%1 cells</source>
        <translation>%1 个单元</translation>
    </message>
    <message>
        <source>%1 confirmed.</source>
        <translation>%1已确认。</translation>
    </message>
    <message>
        <source>%1 damaged blocks of %2 were left out</source>
        <translation>已略过 %2 中 %1 个损坏的数据块</translation>
    </message>
    <message>
        <source>%1 does not accept this computer&apos;s key: pair it with &apos;twindeck keys&apos;</source>
        <translation>%1 不接受本机的密钥：请用 &apos;twindeck keys&apos; 配对</translation>
    </message>
    <message>
        <source>%1 does not say what unit its angles are in.</source>
        <translation>%1 未说明其角度单位。</translation>
    </message>
    <message>
        <source>%1 does not say what unit its times are in.</source>
        <translation>%1 未说明其时间的单位。</translation>
    </message>
    <message>
        <source>%1 does not show in which order its quaternions are.</source>
        <translation>%1 未表明其四元数的顺序。</translation>
    </message>
    <message>
        <source>%1 does not show what unit its base&apos;s position is in.</source>
        <translation>%1 未表明其基座位置的单位。</translation>
    </message>
    <message>
        <source>%1 does not show what unit its roll, pitch and yaw are in.</source>
        <translation>%1 未表明其横滚角、俯仰角和偏航角的单位。</translation>
    </message>
    <message>
        <source>%1 episodes, %2 failed</source>
        <translation>%1 个回合，%2 个失败</translation>
    </message>
    <message>
        <source>%1 failed in shadow (%2), and never drove</source>
        <translation>%1 在影子运行中失败（%2），从未驱动</translation>
    </message>
    <message>
        <source>%1 failed its probation</source>
        <translation>%1 未通过试用期</translation>
    </message>
    <message>
        <source>%1 failed its probation (%2)</source>
        <translation>%1 未通过试用期（%2）</translation>
    </message>
    <message>
        <source>%1 failed its probation (%2), and there is no earlier version</source>
        <translation>%1 未通过试用期（%2），且没有更早的版本</translation>
    </message>
    <message>
        <source>%1 failed its probation (%2), so the robot went back to %3</source>
        <translation>%1 未通过试用期（%2），机器人已回到 %3</translation>
    </message>
    <message>
        <source>%1 failed its probation here (%2)</source>
        <translation>%1 曾在此未通过试用期（%2）</translation>
    </message>
    <message>
        <source>%1 fails %2 of %3 times in the twin</source>
        <translation>%1 在孪生体中 %3 次里失败 %2 次</translation>
    </message>
    <message>
        <source>%1 falls even when its commands are not late (%2 of %3)</source>
        <translation>%1 即使指令没有延迟也会摔倒（%3 次中 %2 次）</translation>
    </message>
    <message>
        <source>%1 gave up control</source>
        <translation>%1 放弃了控制</translation>
    </message>
    <message>
        <source>%1 good · %2 bad</source>
        <translation>良品 %1 · 不良 %2</translation>
    </message>
    <message>
        <source>%1 h %2 min</source>
        <translation>%1 小时 %2 分</translation>
    </message>
    <message>
        <source>%1 handed over to %2 at %3</source>
        <translation>%1 于 %3 交班给 %2</translation>
    </message>
    <message>
        <source>%1 has LeRobot&apos;s older zeros and signs, so the twin can only be approximate.</source>
        <translation>%1 使用 LeRobot 旧版的零位和符号，因此孪生体只能是近似的。</translation>
    </message>
    <message>
        <source>%1 has been compared for %2 s of driving, and needs %3</source>
        <translation>%1 已比较了 %2 秒的驱动，需要 %3 秒</translation>
    </message>
    <message>
        <source>%1 has control</source>
        <translation>%1 有控制权</translation>
    </message>
    <message>
        <source>%1 has gone slack, and has sunk by %2</source>
        <translation>%1 已失力，下沉了 %2</translation>
    </message>
    <message>
        <source>%1 has just handed over to %2</source>
        <translation>%1 刚刚已交班给 %2</translation>
    </message>
    <message>
        <source>%1 has more than one set of the model&apos;s joints. Which does the model stand for?</source>
        <translation>%1 含有多组该模型的关节。模型对应哪一组？</translation>
    </message>
    <message>
        <source>%1 has no masses for %2, so torques are not predicted until a calibration supplies them</source>
        <translation>%1 缺少 %2 的质量，因此在标定提供质量之前不预测力矩</translation>
    </message>
    <message>
        <source>%1 has no times.</source>
        <translation>%1 没有时间。</translation>
    </message>
    <message>
        <source>%1 has not been released on this cell, or has been taken off it</source>
        <translation>%1 尚未在本单元发布，或已被撤下</translation>
    </message>
    <message>
        <source>%1 has not passed the gate against %2</source>
        <translation>%1 尚未通过与 %2 对比的门禁测试</translation>
    </message>
    <message>
        <source>%1 has passed its probation: %2</source>
        <translation>%1 已通过试用期：%2</translation>
    </message>
    <message>
        <source>%1 in %2</source>
        <translation>%1（%2）</translation>
    </message>
    <message>
        <source>%1 in the twin</source>
        <translation>孪生体中的 %1</translation>
    </message>
    <message>
        <source>%1 incidents</source>
        <translation>%1 个事件</translation>
    </message>
    <message>
        <source>%1 is %2, past its limit of %3</source>
        <translation>%1为 %2，超出限值 %3</translation>
    </message>
    <message>
        <source>%1 is already the active version</source>
        <translation>%1 已是当前版本</translation>
    </message>
    <message>
        <source>%1 is blocked or overloaded, %2 out of place</source>
        <translation>%1 受阻或过载，偏离 %2</translation>
    </message>
    <message>
        <source>%1 is damaged (%2)</source>
        <translation>%1 已损坏（%2）</translation>
    </message>
    <message>
        <source>%1 is damaged (%2), so no recording is deleted until the disk budget is set again</source>
        <translation>%1 已损坏（%2），重新设置磁盘配额之前不会删除任何记录</translation>
    </message>
    <message>
        <source>%1 is damaged (%2), so some settings are at their defaults</source>
        <translation>%1 已损坏（%2），部分设置已恢复默认值</translation>
    </message>
    <message>
        <source>%1 is deployed.</source>
        <translation>%1 已部署。</translation>
    </message>
    <message>
        <source>%1 is doing well: %2 of %3 episodes succeeded</source>
        <translation>%1 表现良好：%3 个回合中成功 %2 个</translation>
    </message>
    <message>
        <source>%1 is from a newer twindeck</source>
        <translation>%1 来自更新版本的 twindeck</translation>
    </message>
    <message>
        <source>%1 is going across the line</source>
        <translation>%1 正在发布到整条产线</translation>
    </message>
    <message>
        <source>%1 is not a robot that this computer is paired with: see &apos;twindeck keys&apos;, or write plain+tcp:// for a plain stream</source>
        <translation>%1 不是与本机配对的机器人：请查看 &apos;twindeck keys&apos;；若是普通数据流，请写成 plain+tcp://</translation>
    </message>
    <message>
        <source>%1 is not an address: write tcp://HOST:PORT or plain+tcp://HOST:PORT</source>
        <translation>%1 不是地址：请写成 tcp://HOST:PORT 或 plain+tcp://HOST:PORT</translation>
    </message>
    <message>
        <source>%1 is not an earlier version of this cell; those are %2</source>
        <translation>%1 不是此单元的较早版本；较早版本有 %2</translation>
    </message>
    <message>
        <source>%1 is not in shadow</source>
        <translation>%1 未在影子运行</translation>
    </message>
    <message>
        <source>%1 is not possible: %2.</source>
        <translation>无法%1：%2。</translation>
    </message>
    <message>
        <source>%1 is on probation</source>
        <translation>%1 处于试用期</translation>
    </message>
    <message>
        <source>%1 is on probation: %2</source>
        <translation>%1 处于试用期：%2</translation>
    </message>
    <message>
        <source>%1 is released across the line</source>
        <translation>%1 已发布到整条产线</translation>
    </message>
    <message>
        <source>%1 is released on this cell</source>
        <translation>%1 已在本单元发布</translation>
    </message>
    <message>
        <source>%1 is still on its way in: wait for it, or roll it back</source>
        <translation>%1 仍在上线过程中：请等待，或将其回滚</translation>
    </message>
    <message>
        <source>%1 is to drive from the next episode</source>
        <translation>%1 将从下一回合开始驱动</translation>
    </message>
    <message>
        <source>%1 is too large to be a plot layout</source>
        <translation>%1 太大，不是曲线图布局</translation>
    </message>
    <message>
        <source>%1 is tried at %2% speed</source>
        <translation>%1 正以 %2% 的速度试运行</translation>
    </message>
    <message>
        <source>%1 keeps failing while the robot seems faulty (%2): mend the fault, or roll back</source>
        <translation>机器人似有故障（%2），%1 持续失败：请排除故障或回滚</translation>
    </message>
    <message>
        <source>%1 lost</source>
        <translation>丢失 %1 条</translation>
    </message>
    <message>
        <source>%1 may drive when an engineer says so</source>
        <translation>%1 经工程师同意后即可驱动</translation>
    </message>
    <message>
        <source>%1 may drive.</source>
        <translation>%1 可以驱动。</translation>
    </message>
    <message>
        <source>%1 min</source>
        <translation>%1 分</translation>
    </message>
    <message>
        <source>%1 min %2 s</source>
        <translation>%1 分 %2 秒</translation>
    </message>
    <message>
        <source>%1 mm</source>
        <translation>%1 mm</translation>
    </message>
    <message>
        <source>%1 more successes</source>
        <translation>再成功 %1 次</translation>
    </message>
    <message>
        <source>%1 names no board: write it as chess:9x6:0.025 or charuco:9x6:0.025</source>
        <translation>%1 不是标定板名称：请写成 chess:9x6:0.025 或 charuco:9x6:0.025</translation>
    </message>
    <message>
        <source>%1 needs %2, and it has %3 of %4</source>
        <translation>%1 要求 %2，而它 %4 次中成功 %3 次</translation>
    </message>
    <message>
        <source>%1 of %2</source>
        <translation>%1 / %2</translation>
    </message>
    <message>
        <source>%1 of %2 (%3)</source>
        <translation>%1 / %2（%3）</translation>
    </message>
    <message>
        <source>%1 of %2 other cells passed</source>
        <translation>其他 %2 个单元中已有 %1 个通过</translation>
    </message>
    <message>
        <source>%1 of %2 succeeded</source>
        <translation>%2 次中成功 %1 次</translation>
    </message>
    <message>
        <source>%1 of %2 succeeded, %3 excused</source>
        <translation>%2 次中成功 %1 次，%3 次不计</translation>
    </message>
    <message>
        <source>%1 of joint %2</source>
        <translation>关节 %2 的%1</translation>
    </message>
    <message>
        <source>%1 of the last %2 good</source>
        <translation>最近 %2 件中良品 %1 件</translation>
    </message>
    <message>
        <source>%1 of the recording&apos;s files are not in this folder</source>
        <translation>该记录有 %1 个文件不在此文件夹中</translation>
    </message>
    <message>
        <source>%1 of what camera %2 sees looks new</source>
        <translation>相机 %2 的画面中有 %1 与以前不同</translation>
    </message>
    <message>
        <source>%1 passed its probation</source>
        <translation>%1 已通过试用期</translation>
    </message>
    <message>
        <source>%1 passed the gate before these scenarios were added or changed: %2</source>
        <translation>%1 通过门禁测试之后，以下场景有新增或改动：%2</translation>
    </message>
    <message>
        <source>%1 passed the gate with another %2 than the robot has now</source>
        <translation>%1 通过门禁测试时的%2与机器人当前的不同</translation>
    </message>
    <message>
        <source>%1 passed the gate without scenarios that the robot knows of (%2): copy their files here and gate it or, to retire them, override with a reason</source>
        <translation>%1 通过门禁测试时缺少机器人已知的场景（%2）：请把场景文件复制到本机后重新测试；若要停用这些场景，请说明原因并越过门禁</translation>
    </message>
    <message>
        <source>%1 reached</source>
        <translation>已达 %1</translation>
    </message>
    <message>
        <source>%1 refused</source>
        <translation>%1被拒绝</translation>
    </message>
    <message>
        <source>%1 refused: %2.</source>
        <translation>%1被拒绝：%2。</translation>
    </message>
    <message>
        <source>%1 reports no position</source>
        <translation>%1 没有报告位置</translation>
    </message>
    <message>
        <source>%1 reports no torque, so collisions go unnoticed</source>
        <translation>%1 没有报告力矩，因此无法察觉碰撞</translation>
    </message>
    <message>
        <source>%1 runs in shadow beside %2</source>
        <translation>%1 正在 %2 旁影子运行</translation>
    </message>
    <message>
        <source>%1 runs in shadow, and does not drive.</source>
        <translation>%1 正在影子运行，不会驱动。</translation>
    </message>
    <message>
        <source>%1 s</source>
        <translation>%1 秒</translation>
    </message>
    <message>
        <source>%1 s a cycle</source>
        <translation>每个节拍 %1 秒</translation>
    </message>
    <message>
        <source>%1 s in</source>
        <translation>第 %1 秒</translation>
    </message>
    <message>
        <source>%1 s old</source>
        <translation>%1 秒前</translation>
    </message>
    <message>
        <source>%1 samples</source>
        <translation>%1 个样本</translation>
    </message>
    <message>
        <source>%1 sends %2 that cannot be read: %3</source>
        <translation>%1 发来的 %2 无法读取：%3</translation>
    </message>
    <message>
        <source>%1 sends faster than it can be read</source>
        <translation>%1 发送过快，来不及读取</translation>
    </message>
    <message>
        <source>%1 sent a model or policy that is too large or does not match its hash</source>
        <translation>%1 发来的模型或策略过大，或与其哈希不符</translation>
    </message>
    <message>
        <source>%1 sent…</source>
        <translation>已发送%1…</translation>
    </message>
    <message>
        <source>%1 since %2.</source>
        <translation>%1，始于 %2。</translation>
    </message>
    <message>
        <source>%1 since %2. %3</source>
        <translation>自 %2 起，%1。%3</translation>
    </message>
    <message>
        <source>%1 slips, with a friction of about %2</source>
        <translation>%1 打滑，摩擦系数约为 %2</translation>
    </message>
    <message>
        <source>%1 starts to fall with commands %2 ms late: %3 of %4 times, against %5 at %6 ms</source>
        <translation>%1 在指令延迟 %2 ms 时开始摔倒：%4 次中 %3 次，而 %6 ms 时为 %5 次</translation>
    </message>
    <message>
        <source>%1 succeeded in %2 of %3 nominal trials, and the robot needs %4% of %5 or more</source>
        <translation>%1 在 %3 次标称试验中成功 %2 次，而机器人要求至少 %5 次试验且成功率达到 %4%</translation>
    </message>
    <message>
        <source>%1 takes no instruction</source>
        <translation>%1 不接受指令</translation>
    </message>
    <message>
        <source>%1 takes over when this episode ends.</source>
        <translation>本回合结束后由 %1 接替。</translation>
    </message>
    <message>
        <source>%1 to %2</source>
        <translation>%1 至 %2</translation>
    </message>
    <message>
        <source>%1 to %2 in SI units</source>
        <translation>%1 至 %2（国际单位制）</translation>
    </message>
    <message>
        <source>%1 to %2 of the torque lost in %3 of %4 motors</source>
        <translation>力矩损失 %1 至 %2（%3 个电机，共 %4 个）</translation>
    </message>
    <message>
        <source>%1 unconfirmed: the monitor has not stored it yet. It is being tried again.</source>
        <translation>%1未获确认：监控进程尚未保存，正在重试。</translation>
    </message>
    <message>
        <source>%1 unconfirmed: the robot has not answered.</source>
        <translation>%1未获确认：机器人没有应答。</translation>
    </message>
    <message>
        <source>%1 views, held out</source>
        <translation>%1 个视图（留出数据）</translation>
    </message>
    <message>
        <source>%1 was damaged, so no recording is deleted until the disk budget is set again</source>
        <translation>%1 曾损坏，重新设置磁盘配额之前不会删除任何记录</translation>
    </message>
    <message>
        <source>%1 was deployed or staged instead</source>
        <translation>已改为部署或分阶段发布 %1</translation>
    </message>
    <message>
        <source>%1 was halted on its way across the line</source>
        <translation>%1 在产线上的发布已中止</translation>
    </message>
    <message>
        <source>%1 was not closed: it is whole up to %2 s</source>
        <translation>%1 未正常关闭：到 %2 秒为止是完整的</translation>
    </message>
    <message>
        <source>%1 was refused: %2</source>
        <translation>%1 被拒绝：%2</translation>
    </message>
    <message>
        <source>%1 without an outcome</source>
        <translation>%1 个没有结果</translation>
    </message>
    <message>
        <source>%1 ×%2</source>
        <translation>%1 ×%2</translation>
    </message>
    <message>
        <source>%1 − %2</source>
        <translation>%1 − %2</translation>
    </message>
    <message>
        <source>%1 − (%2)</source>
        <translation>%1 −（%2）</translation>
    </message>
    <message>
        <source>%1, %2</source>
        <translation>%1，%2</translation>
    </message>
    <message>
        <source>%1, %2 in all</source>
        <translation>%1 次，共 %2</translation>
    </message>
    <message>
        <source>%1, %2 only</source>
        <translation>%1，仅%2层</translation>
    </message>
    <message>
        <source>%1, and cannot be rebuilt: save it again from a good copy</source>
        <translation>%1，且无法重建：请从完好的副本重新保存</translation>
    </message>
    <message>
        <source>%1, and surfaces look different</source>
        <translation>%1，且表面看起来不同</translation>
    </message>
    <message>
        <source>%1, and was rebuilt from its recording</source>
        <translation>%1，已从其记录重建</translation>
    </message>
    <message>
        <source>%1, at %2% speed</source>
        <translation>%1，速度 %2%</translation>
    </message>
    <message>
        <source>%1, at most %2</source>
        <translation>%1，最大 %2</translation>
    </message>
    <message>
        <source>%1, but %2.</source>
        <translation>%1，但是 %2。</translation>
    </message>
    <message>
        <source>%1, for randomisation</source>
        <translation>%1（用于随机化）</translation>
    </message>
    <message>
        <source>%1, held out</source>
        <translation>%1（留出数据）</translation>
    </message>
    <message>
        <source>%1, robot / twin:  %2</source>
        <translation>%1，机器人 / 孪生体：%2</translation>
    </message>
    <message>
        <source>%1, since %2. %3</source>
        <translation>自 %2 起，%1。%3</translation>
    </message>
    <message>
        <source>%1, so the agent must be started again</source>
        <translation>%1，因此必须重新启动代理程序</translation>
    </message>
    <message>
        <source>%1, which changed nothing</source>
        <translation>%1，未产生变化</translation>
    </message>
    <message>
        <source>%1, which does not show it</source>
        <translation>%1，尚不足以证明</translation>
    </message>
    <message>
        <source>%1, while it stands and is not limp</source>
        <translation>%1，且机器人须站立、未卸力</translation>
    </message>
    <message>
        <source>%1, with %2; and %3 times without.</source>
        <translation>%1（加入%2）；不加入时失败 %3 次。</translation>
    </message>
    <message>
        <source>%1.</source>
        <translation>%1。</translation>
    </message>
    <message>
        <source>%1. %2</source>
        <translation>%1。%2</translation>
    </message>
    <message>
        <source>%1. Only an engineer can bring it back. Roll back to %2 all the same?</source>
        <translation>%1。回滚后只有工程师才能恢复它。仍要回滚到 %2 吗？</translation>
    </message>
    <message>
        <source>%1. Why deploy it? This is recorded.</source>
        <translation>%1。为何仍要部署？原因会被记录。</translation>
    </message>
    <message>
        <source>%1. Why release it? This is recorded.</source>
        <translation>%1。为什么要发布它？此理由会被记录。</translation>
    </message>
    <message>
        <source>%1/h</source>
        <translation>%1 件/时</translation>
    </message>
    <message>
        <source>%1: %2</source>
        <translation>%1：%2</translation>
    </message>
    <message>
        <source>%1: %2 against %3: %4</source>
        <translation>%1：%2 对比 %3：%4</translation>
    </message>
    <message>
        <source>%1: %2.</source>
        <translation>%1：%2。</translation>
    </message>
    <message>
        <source>%1: gate it again</source>
        <translation>%1：请重新做门禁测试</translation>
    </message>
    <message>
        <source>%1: gate it, or override with a reason</source>
        <translation>%1：请做门禁测试，或说明原因并越过门禁</translation>
    </message>
    <message>
        <source>%1: its links and friction are not fitted, which needs its efforts and its motion.</source>
        <translation>%1：未拟合其连杆和摩擦，这需要它的力矩和运动。</translation>
    </message>
    <message>
        <source>%1: not measurable, needs %2</source>
        <translation>%1：无法测量，需要%2</translation>
    </message>
    <message>
        <source>%1: “%2”</source>
        <translation>%1：“%2”</translation>
    </message>
    <message>
        <source>%1; %2</source>
        <translation>%1；%2</translation>
    </message>
    <message>
        <source>%1; falls from %2 ms late</source>
        <translation>%1；延迟 %2 ms 起摔倒</translation>
    </message>
    <message>
        <source>%1; more %2 without more success</source>
        <translation>%1；%2 增加而成功率未提高</translation>
    </message>
    <message>
        <source>%1; no clear gain, so it is not kept</source>
        <translation>%1；没有明显改善，因此未保留</translation>
    </message>
    <message>
        <source>%1; so the fit is not used</source>
        <translation>%1；因此未采用此拟合</translation>
    </message>
    <message>
        <source>%1; the log says little</source>
        <translation>%1；日志提供的信息很少</translation>
    </message>
    <message>
        <source>%1°</source>
        <translation>%1°</translation>
    </message>
    <message>
        <source>%1…</source>
        <translation>%1…</translation>
    </message>
    <message>
        <source>%2 Hz low-pass (%1)</source>
        <translation>%2 Hz 低通（%1）</translation>
    </message>
    <message>
        <source>&amp;Analyse</source>
        <translation>分析(&amp;A)</translation>
    </message>
    <message>
        <source>&amp;Cause</source>
        <translation>原因(&amp;C)</translation>
    </message>
    <message>
        <source>&amp;Demo</source>
        <translation>演示(&amp;D)</translation>
    </message>
    <message>
        <source>&amp;File</source>
        <translation>文件(&amp;F)</translation>
    </message>
    <message>
        <source>&amp;Help</source>
        <translation>帮助(&amp;H)</translation>
    </message>
    <message>
        <source>&amp;Note</source>
        <translation>备注(&amp;N)</translation>
    </message>
    <message>
        <source>&amp;Robot</source>
        <translation>机器人(&amp;R)</translation>
    </message>
    <message>
        <source>&amp;View</source>
        <translation>视图(&amp;V)</translation>
    </message>
    <message>
        <source>&amp;Window</source>
        <translation>窗口(&amp;W)</translation>
    </message>
    <message>
        <source>(%1 more)</source>
        <translation>（另有 %1 条）</translation>
    </message>
    <message>
        <source>1 incident</source>
        <translation>1 个事件</translation>
    </message>
    <message>
        <source>1 more success</source>
        <translation>再成功 1 次</translation>
    </message>
    <message>
        <source>1 to 10 min</source>
        <translation>1 至 10 分钟</translation>
    </message>
    <message>
        <source>10 min to 1 h</source>
        <translation>10 分钟至 1 小时</translation>
    </message>
    <message>
        <source>10 s to 1 min</source>
        <translation>10 秒至 1 分钟</translation>
    </message>
    <message>
        <source>3D view</source>
        <translation>三维视图</translation>
    </message>
    <message>
        <source>95% interval</source>
        <translation>95% 区间</translation>
    </message>
    <message>
        <source>95% interval, or baselines</source>
        <translation>95% 区间或基线</translation>
    </message>
    <message>
        <source>A camera&apos;s calibration needs a model of the robot</source>
        <translation>标定相机需要机器人模型</translation>
    </message>
    <message>
        <source>A difference, derivative, filter, norm or XY plot of the selected signals</source>
        <translation>所选信号的差、导数、滤波、范数或 XY 图</translation>
    </message>
    <message>
        <source>A new folder for the dataset</source>
        <translation>数据集的新文件夹</translation>
    </message>
    <message>
        <source>A recording, an incident, a ROS bag, a LeRobot dataset or a table</source>
        <translation>记录、事件、ROS bag、LeRobot 数据集或表格</translation>
    </message>
    <message>
        <source>A residual is left out: a calibration has no room for one of so many joints.</source>
        <translation>已略去残差模型：关节太多，标定文件容纳不下。</translation>
    </message>
    <message>
        <source>A run goes on</source>
        <translation>训练会继续进行</translation>
    </message>
    <message>
        <source>A short tour shows which stage of a task fails, and how to drive the base.</source>
        <translation>简短的教程将展示任务在哪个阶段失败，以及如何驾驶底盘。</translation>
    </message>
    <message>
        <source>A simulated UR5e that picks parts, or an arm on wheels. Each has a guided tour</source>
        <translation>抓取零件的仿真 UR5e，或轮式底盘上的机械臂。两者都有教程</translation>
    </message>
    <message>
        <source>A stop stays until you press Reset. Then press Run.</source>
        <translation>停止会一直保持，直到您按“复位”。然后按“运行”。</translation>
    </message>
    <message>
        <source>A weight has just stuck to the tool. The twin was not told.</source>
        <translation>工具上刚粘上了一个重物，孪生体并不知情。</translation>
    </message>
    <message>
        <source>A wheel has just lost its grip. Wait for an episode to fail.</source>
        <translation>一个车轮刚刚失去了抓地力。请等待一个回合失败。</translation>
    </message>
    <message>
        <source>ALARM</source>
        <translation>报警</translation>
    </message>
    <message>
        <source>Accel. error</source>
        <translation>加速度误差</translation>
    </message>
    <message>
        <source>Acknowledge</source>
        <translation>确认</translation>
    </message>
    <message>
        <source>Acknowledge the alarm</source>
        <translation>确认报警</translation>
    </message>
    <message>
        <source>Acknowledged</source>
        <translation>已确认</translation>
    </message>
    <message>
        <source>Across the line</source>
        <translation>整条产线</translation>
    </message>
    <message>
        <source>Across the line…</source>
        <translation>发布到产线…</translation>
    </message>
    <message>
        <source>Action distance</source>
        <translation>动作距离</translation>
    </message>
    <message>
        <source>Action entropy</source>
        <translation>动作熵</translation>
    </message>
    <message>
        <source>Adapt it to the last two minutes of pictures</source>
        <translation>用最近两分钟的图像适配它</translation>
    </message>
    <message>
        <source>Adapting %1</source>
        <translation>正在适配 %1</translation>
    </message>
    <message>
        <source>Add a good copy to mend it</source>
        <translation>添加完好的副本即可修复</translation>
    </message>
    <message>
        <source>Add a note</source>
        <translation>添加备注</translation>
    </message>
    <message>
        <source>Add a note…</source>
        <translation>添加备注…</translation>
    </message>
    <message>
        <source>Add a policy</source>
        <translation>添加策略</translation>
    </message>
    <message>
        <source>Add an ONNX file or a bundle…</source>
        <translation>添加 ONNX 文件或策略包…</translation>
    </message>
    <message>
        <source>Add it to the scenarios. Remove the cause, or train a version that copes.</source>
        <translation>请将其加入场景库，并消除原因或训练一个能应对的版本。</translation>
    </message>
    <message>
        <source>Add it, and fine-tune a new version</source>
        <translation>加入场景库并微调出新版本</translation>
    </message>
    <message>
        <source>Add it, and improve this version by reinforcement learning</source>
        <translation>加入场景，并用强化学习改进此版本</translation>
    </message>
    <message>
        <source>Add to scenarios</source>
        <translation>加入场景库</translation>
    </message>
    <message>
        <source>Add views from new sides: %1 more</source>
        <translation>从新的方向再采集 %1 个视图</translation>
    </message>
    <message>
        <source>Adding the policy</source>
        <translation>正在添加策略</translation>
    </message>
    <message>
        <source>Age of the camera image when the policy is asked.</source>
        <translation>询问策略时，相机图像已拍摄了多久。</translation>
    </message>
    <message>
        <source>Agent shut down</source>
        <translation>代理程序已关闭</translation>
    </message>
    <message>
        <source>Agent started</source>
        <translation>代理程序已启动</translation>
    </message>
    <message>
        <source>Alarm</source>
        <translation>报警</translation>
    </message>
    <message>
        <source>Alarms</source>
        <translation>报警</translation>
    </message>
    <message>
        <source>Alarms and notes may be missing. Have the disk checked.</source>
        <translation>报警和备注可能有缺失。请安排检查磁盘。</translation>
    </message>
    <message>
        <source>Alarms are unknown without the cell&apos;s monitor</source>
        <translation>没有单元的监控进程，报警情况未知</translation>
    </message>
    <message>
        <source>Alarms make no sound: this computer has no sound output</source>
        <translation>报警不会发声：本机没有声音输出</translation>
    </message>
    <message>
        <source>All</source>
        <translation>全部</translation>
    </message>
    <message>
        <source>All files (*)</source>
        <translation>所有文件 (*)</translation>
    </message>
    <message>
        <source>Also learn what the physics misses. It is kept only if it helps on held-out logs.</source>
        <translation>同时学习物理模型遗漏的部分。只有在留出日志上有帮助时才保留。</translation>
    </message>
    <message>
        <source>Also left out: %1.</source>
        <translation>另外排除：%1。</translation>
    </message>
    <message>
        <source>An MJCF, URDF or cell file</source>
        <translation>MJCF、URDF 或单元文件</translation>
    </message>
    <message>
        <source>Announcement of a monitor</source>
        <translation>通告监控进程</translation>
    </message>
    <message>
        <source>Another size</source>
        <translation>其他大小</translation>
    </message>
    <message>
        <source>Another unit, which is this many Nm</source>
        <translation>其他单位，每单位对应的 Nm 为</translation>
    </message>
    <message>
        <source>Any cause</source>
        <translation>任何原因</translation>
    </message>
    <message>
        <source>Any policy</source>
        <translation>任何策略</translation>
    </message>
    <message>
        <source>Any priority</source>
        <translation>全部优先级</translation>
    </message>
    <message>
        <source>Any time</source>
        <translation>全部时间</translation>
    </message>
    <message>
        <source>Ask for
control</source>
        <translation>请求
控制</translation>
    </message>
    <message>
        <source>Ask for control</source>
        <translation>请求控制</translation>
    </message>
    <message>
        <source>At %1% speed</source>
        <translation>%1% 速度</translation>
    </message>
    <message>
        <source>Automatic: %1</source>
        <translation>自动：%1</translation>
    </message>
    <message>
        <source>Away</source>
        <translation>远离</translation>
    </message>
    <message>
        <source>Back</source>
        <translation>返回</translation>
    </message>
    <message>
        <source>Back to live</source>
        <translation>回到实时</translation>
    </message>
    <message>
        <source>Back to the line</source>
        <translation>返回产线</translation>
    </message>
    <message>
        <source>Bad parts</source>
        <translation>不良品</translation>
    </message>
    <message>
        <source>Base</source>
        <translation>基座</translation>
    </message>
    <message>
        <source>Base error</source>
        <translation>基座误差</translation>
    </message>
    <message>
        <source>Base estimated from the IMU and the joints</source>
        <translation>基座状态由 IMU 和关节估计得出</translation>
    </message>
    <message>
        <source>Base unknown: drawn upright, whether it is or not</source>
        <translation>基座状态未知：无论是否直立，均按直立绘制</translation>
    </message>
    <message>
        <source>Began</source>
        <translation>开始</translation>
    </message>
    <message>
        <source>Best success in the twin, at step %1, with that of %2: %3</source>
        <translation>孪生中的最佳成功率（第 %1 步，括号内为 %2）：%3</translation>
    </message>
    <message>
        <source>Blend twin</source>
        <translation>叠加孪生体</translation>
    </message>
    <message>
        <source>Board</source>
        <translation>标定板</translation>
    </message>
    <message>
        <source>Board not seen: bring all of it into view</source>
        <translation>未看到标定板：请让它完整进入视野</translation>
    </message>
    <message>
        <source>Board seen, and there is no room for more views</source>
        <translation>已看到标定板，但视图数量已达上限</translation>
    </message>
    <message>
        <source>Board seen: stop the arm to take a view</source>
        <translation>已看到标定板：停下机械臂以采集视图</translation>
    </message>
    <message>
        <source>Body error</source>
        <translation>机身误差</translation>
    </message>
    <message>
        <source>Brake every arm and latch. This is not an emergency stop.</source>
        <translation>制动所有机械臂并锁定。这不是急停。</translation>
    </message>
    <message>
        <source>Brake the robot and latch. This is not an emergency stop.</source>
        <translation>制动机器人并锁定。这不是急停。</translation>
    </message>
    <message>
        <source>CONNECTING</source>
        <translation>连接中</translation>
    </message>
    <message>
        <source>Calibration</source>
        <translation>标定</translation>
    </message>
    <message>
        <source>Calibration changed from %1 to %2</source>
        <translation>标定已从 %1 更改为 %2</translation>
    </message>
    <message>
        <source>Calibration reverted from %1 to %2</source>
        <translation>标定已从 %1 还原为 %2</translation>
    </message>
    <message>
        <source>Calibration version</source>
        <translation>标定版本</translation>
    </message>
    <message>
        <source>Camera</source>
        <translation>相机</translation>
    </message>
    <message>
        <source>Camera %1 has moved by %2 mm</source>
        <translation>相机 %1 移动了 %2 毫米</translation>
    </message>
    <message>
        <source>Camera %1 has moved by %2 mm and turned by %3</source>
        <translation>相机 %1 移动了 %2 毫米，并转动了 %3</translation>
    </message>
    <message>
        <source>Camera %1 has moved too far to measure</source>
        <translation>相机 %1 移位过大，无法测量</translation>
    </message>
    <message>
        <source>Camera %1 has moved: its picture is off by %2 pixels and %3</source>
        <translation>相机 %1 已移位：画面偏移 %2 像素，转过 %3</translation>
    </message>
    <message>
        <source>Camera %1 has sent no picture for %2 s</source>
        <translation>相机 %1 已有 %2 秒没有画面</translation>
    </message>
    <message>
        <source>Camera %1 has turned by %2</source>
        <translation>相机 %1 转动了 %2</translation>
    </message>
    <message>
        <source>Camera %1 sees something new of about %2 mm %3</source>
        <translation>相机 %1 %3看到约 %2 毫米的新物体</translation>
    </message>
    <message>
        <source>Camera %1, on %2</source>
        <translation>相机 %1，装在 %2 上</translation>
    </message>
    <message>
        <source>Camera dropout</source>
        <translation>相机断流</translation>
    </message>
    <message>
        <source>Camera moved</source>
        <translation>相机被移动</translation>
    </message>
    <message>
        <source>Cameras</source>
        <translation>相机</translation>
    </message>
    <message>
        <source>Camera…</source>
        <translation>相机…</translation>
    </message>
    <message>
        <source>Cancel</source>
        <translation>取消</translation>
    </message>
    <message>
        <source>Cancel the run</source>
        <translation>取消训练</translation>
    </message>
    <message>
        <source>Cases</source>
        <translation>案例</translation>
    </message>
    <message>
        <source>Cause</source>
        <translation>原因</translation>
    </message>
    <message>
        <source>Cause a fault</source>
        <translation>制造故障</translation>
    </message>
    <message>
        <source>Cause filter</source>
        <translation>原因筛选</translation>
    </message>
    <message>
        <source>Cell</source>
        <translation>单元</translation>
    </message>
    <message>
        <source>Cell door open</source>
        <translation>单元门打开</translation>
    </message>
    <message>
        <source>Cells</source>
        <translation>单元</translation>
    </message>
    <message>
        <source>Cells asked to leave %1: %2.</source>
        <translation>已请求撤下 %1 的单元数：%2。</translation>
    </message>
    <message>
        <source>Centimetres</source>
        <translation>厘米</translation>
    </message>
    <message>
        <source>Change of calibration</source>
        <translation>更改标定</translation>
    </message>
    <message>
        <source>Change of instruction</source>
        <translation>更改指令</translation>
    </message>
    <message>
        <source>Change of speed</source>
        <translation>调整速度</translation>
    </message>
    <message>
        <source>Change the instruction…</source>
        <translation>更改指令…</translation>
    </message>
    <message>
        <source>Changes of mind</source>
        <translation>计划变动</translation>
    </message>
    <message>
        <source>Check its cable and power, then Run.</source>
        <translation>请检查其线缆和电源，然后运行。</translation>
    </message>
    <message>
        <source>Check its cable, and restart it.</source>
        <translation>请检查其线缆，并重新启动。</translation>
    </message>
    <message>
        <source>Check that parts lie still, and recalibrate the camera if it was knocked.</source>
        <translation>请确认工件静止；若相机被碰过，请重新标定相机。</translation>
    </message>
    <message>
        <source>Check that tyre, and the floor under it.</source>
        <translation>检查该轮胎及其下方的地面。</translation>
    </message>
    <message>
        <source>Check the disk, and its free space. Control is not affected.</source>
        <translation>请检查磁盘及其可用空间。控制不受影响。</translation>
    </message>
    <message>
        <source>Check the gripper.</source>
        <translation>请检查夹爪。</translation>
    </message>
    <message>
        <source>Check the intrinsics: the pictures alone give %1.</source>
        <translation>请检查内参：仅由图像得到的是 %1。</translation>
    </message>
    <message>
        <source>Check the lamps and blinds. If it is meant to stay so, acknowledge this.</source>
        <translation>请检查灯具和窗帘。若今后保持如此，请确认此报警。</translation>
    </message>
    <message>
        <source>Check the network and the load on the robot&apos;s computer.</source>
        <translation>请检查网络和机器人计算机的负荷。</translation>
    </message>
    <message>
        <source>Check the network, and the robot&apos;s computer.</source>
        <translation>请检查网络和机器人的计算机。</translation>
    </message>
    <message>
        <source>Check what has changed in the cell. If it is meant to stay, acknowledge this.</source>
        <translation>请检查工作单元有何变化。若要保留，请确认此报警。</translation>
    </message>
    <message>
        <source>Check what it carries.</source>
        <translation>检查它携带的物品。</translation>
    </message>
    <message>
        <source>Check what it met, or what pulls at it.</source>
        <translation>检查它碰到了什么，或被什么拉扯。</translation>
    </message>
    <message>
        <source>Check where it points, and what is in front of it.</source>
        <translation>请检查其朝向，以及前方是否有物体。</translation>
    </message>
    <message>
        <source>Chessboard on the table</source>
        <translation>在台面上放置棋盘格</translation>
    </message>
    <message>
        <source>Choose a model</source>
        <translation>选择模型</translation>
    </message>
    <message>
        <source>Choose a model…</source>
        <translation>选择模型…</translation>
    </message>
    <message>
        <source>Choose logs</source>
        <translation>选择日志</translation>
    </message>
    <message>
        <source>Choose logs of the healthy robot</source>
        <translation>选择机器人正常时的日志</translation>
    </message>
    <message>
        <source>Choose the cameras and frames</source>
        <translation>选择相机和坐标系</translation>
    </message>
    <message>
        <source>Chunk disagreement</source>
        <translation>动作块分歧</translation>
    </message>
    <message>
        <source>Clean the lens, and check its focus.</source>
        <translation>请清洁镜头，并检查对焦。</translation>
    </message>
    <message>
        <source>Clear</source>
        <translation>清除</translation>
    </message>
    <message>
        <source>Clear all faults, and close the door</source>
        <translation>清除所有故障并关门</translation>
    </message>
    <message>
        <source>Clear the camera&apos;s view.</source>
        <translation>请清除相机视野中的遮挡。</translation>
    </message>
    <message>
        <source>Clear the episode&apos;s mark</source>
        <translation>清除回合的标记</translation>
    </message>
    <message>
        <source>Clear the range</source>
        <translation>清除区间</translation>
    </message>
    <message>
        <source>Clear the stop. The robot stays where it is.</source>
        <translation>解除停止。机器人保持原位。</translation>
    </message>
    <message>
        <source>Clear the view.</source>
        <translation>请清除遮挡物。</translation>
    </message>
    <message>
        <source>Clear this episode&apos;s mark (Del)</source>
        <translation>清除此回合的标记 (Del)</translation>
    </message>
    <message>
        <source>Close</source>
        <translation>关闭</translation>
    </message>
    <message>
        <source>Close [%1]</source>
        <translation>闭合 [%1]</translation>
    </message>
    <message>
        <source>Close the gripper, open it, go home</source>
        <translation>闭合夹爪、张开夹爪、回原位</translation>
    </message>
    <message>
        <source>Collision of %1 N</source>
        <translation>%1 N 的碰撞</translation>
    </message>
    <message>
        <source>Collision of %1 N on the link after %2</source>
        <translation>%2 之后的连杆受到 %1 N 的碰撞</translation>
    </message>
    <message>
        <source>Collision of %1 N on the tool</source>
        <translation>工具受到 %1 N 的碰撞</translation>
    </message>
    <message>
        <source>Collisions</source>
        <translation>碰撞</translation>
    </message>
    <message>
        <source>Command</source>
        <translation>指令</translation>
    </message>
    <message>
        <source>Command latency</source>
        <translation>指令延迟</translation>
    </message>
    <message>
        <source>Connect</source>
        <translation>连接</translation>
    </message>
    <message>
        <source>Connecting to the cell&apos;s monitor…</source>
        <translation>正在连接单元的监控进程…</translation>
    </message>
    <message>
        <source>Console fault: %1</source>
        <translation>控制台故障：%1</translation>
    </message>
    <message>
        <source>Control taken</source>
        <translation>控制权已转移</translation>
    </message>
    <message>
        <source>Correct its cause, or add a note</source>
        <translation>更正其原因或添加备注</translation>
    </message>
    <message>
        <source>Cursors</source>
        <translation>测量光标</translation>
    </message>
    <message>
        <source>Cursors A and B</source>
        <translation>测量光标 A 和 B</translation>
    </message>
    <message>
        <source>Cut-off frequency (Hz)</source>
        <translation>截止频率 (Hz)</translation>
    </message>
    <message>
        <source>Cycle</source>
        <translation>节拍</translation>
    </message>
    <message>
        <source>Cycle time</source>
        <translation>节拍</translation>
    </message>
    <message>
        <source>Dark theme</source>
        <translation>深色主题</translation>
    </message>
    <message>
        <source>Decimals: 1,250 is one and a quarter</source>
        <translation>小数点：1,250 即 1.25</translation>
    </message>
    <message>
        <source>Decision to actuation</source>
        <translation>决策到执行</translation>
    </message>
    <message>
        <source>Degrees</source>
        <translation>度</translation>
    </message>
    <message>
        <source>Degrees from LeRobot&apos;s older zeros (approximate)</source>
        <translation>度，基于 LeRobot 旧版零位（近似）</translation>
    </message>
    <message>
        <source>Degrees or radians</source>
        <translation>度或弧度</translation>
    </message>
    <message>
        <source>Delay, servo gains and backlash are not fitted: that needs commanded positions.</source>
        <translation>未拟合延迟、伺服增益和回差：这需要指令位置。</translation>
    </message>
    <message>
        <source>Delay, servo gains and backlash are not fitted: the commands never change.</source>
        <translation>未拟合延迟、伺服增益和回差：指令始终不变。</translation>
    </message>
    <message>
        <source>Delay, servo gains and floor friction are not fitted: that needs commands.</source>
        <translation>未拟合延迟、伺服增益和地面摩擦：这需要指令。</translation>
    </message>
    <message>
        <source>Delete</source>
        <translation>删除</translation>
    </message>
    <message>
        <source>Delete the layout “%1”?</source>
        <translation>删除布局“%1”？</translation>
    </message>
    <message>
        <source>Demo fault</source>
        <translation>演示故障</translation>
    </message>
    <message>
        <source>Demo fault: %1</source>
        <translation>演示故障：%1</translation>
    </message>
    <message>
        <source>Deploy</source>
        <translation>部署</translation>
    </message>
    <message>
        <source>Deploy at once</source>
        <translation>立即部署</translation>
    </message>
    <message>
        <source>Deploy it again</source>
        <translation>再次部署</translation>
    </message>
    <message>
        <source>Deploy it to the other cells, one after another. Engineers only.</source>
        <translation>依次部署到其他单元。仅限工程师。</translation>
    </message>
    <message>
        <source>Deploy to one cell, and to the rest once it has passed its probation</source>
        <translation>先部署到一个单元，通过试用期后再部署到其余单元</translation>
    </message>
    <message>
        <source>Deployed %1</source>
        <translation>已部署 %1</translation>
    </message>
    <message>
        <source>Deploying %1</source>
        <translation>正在部署 %1</translation>
    </message>
    <message>
        <source>Deployment of %1 withdrawn</source>
        <translation>已撤回 %1 的部署</translation>
    </message>
    <message>
        <source>Derivative</source>
        <translation>导数</translation>
    </message>
    <message>
        <source>Derive</source>
        <translation>派生</translation>
    </message>
    <message>
        <source>Difference %1 (%2 to %3) over %4 trials of each scenario, margin %5</source>
        <translation>差值 %1（%2 至 %3），每个场景 %4 次试验，容差 %5</translation>
    </message>
    <message>
        <source>Difference (of two: Ctrl-click the second)</source>
        <translation>差（需两个信号：按住 Ctrl 点击第二个）</translation>
    </message>
    <message>
        <source>Difference between the estimated external force and what the force sensor reads.</source>
        <translation>估计的外力与力传感器读数之差。</translation>
    </message>
    <message>
        <source>Difference: %1 − %2</source>
        <translation>差：%1 − %2</translation>
    </message>
    <message>
        <source>Disagrees</source>
        <translation>不一致</translation>
    </message>
    <message>
        <source>Discard</source>
        <translation>丢弃</translation>
    </message>
    <message>
        <source>Discard the %1 views that have been taken?</source>
        <translation>丢弃已采集的 %1 个视图？</translation>
    </message>
    <message>
        <source>Discard the run</source>
        <translation>丢弃训练记录</translation>
    </message>
    <message>
        <source>Discard views</source>
        <translation>丢弃视图</translation>
    </message>
    <message>
        <source>Discard…</source>
        <translation>丢弃…</translation>
    </message>
    <message>
        <source>Disk budget</source>
        <translation>磁盘配额</translation>
    </message>
    <message>
        <source>Disk budget…</source>
        <translation>磁盘配额…</translation>
    </message>
    <message>
        <source>Distance between the robot&apos;s base and the twin&apos;s, which follows the same commands on the ground.</source>
        <translation>机器人基座与孪生体基座之间的距离；孪生体在地面上跟随相同的指令。</translation>
    </message>
    <message>
        <source>Distance between the robot&apos;s tool and the twin&apos;s, which follows the same commands from a recent state.</source>
        <translation>机器人工具与孪生体工具之间的距离；孪生体从最近的状态起跟随相同的指令。</translation>
    </message>
    <message>
        <source>Down</source>
        <translation>下</translation>
    </message>
    <message>
        <source>Down for</source>
        <translation>停机时长</translation>
    </message>
    <message>
        <source>Downtime</source>
        <translation>停机时间</translation>
    </message>
    <message>
        <source>Drag</source>
        <translation>拖动</translation>
    </message>
    <message>
        <source>Drag a signal onto a plot, or here for a new one</source>
        <translation>把信号拖到曲线图上，或拖到这里新建一个</translation>
    </message>
    <message>
        <source>Drag to move, Shift-drag to select a range, and scroll to zoom. From the top: mode and policy; episodes (× failed); alarms; early warnings (△), incidents (◆) and notes (▼).</source>
        <translation>拖动以移动，按住 Shift 拖动以选择区间，滚轮缩放。自上而下：模式与策略；回合（× 为失败）；报警；预警（△）、事件（◆）与备注（▼）。</translation>
    </message>
    <message>
        <source>Drive at the keep-out zone: hold W to go forward, S to reverse, and A or D to turn.</source>
        <translation>驶向禁入区：按住 W 前进，按住 S 后退，按住 A 或 D 转向。</translation>
    </message>
    <message>
        <source>Drive the robot yourself (T)</source>
        <translation>亲自操控机器人 (T)</translation>
    </message>
    <message>
        <source>Each shift has a recording of its own: select a range within one.</source>
        <translation>每个班次都有各自的记录：请在同一班次内选择区间。</translation>
    </message>
    <message>
        <source>Effort per unit</source>
        <translation>每单位力矩</translation>
    </message>
    <message>
        <source>Encoder offset</source>
        <translation>编码器偏移</translation>
    </message>
    <message>
        <source>Encoder ticks, 4096 to a turn</source>
        <translation>编码器计数，每圈 4096</translation>
    </message>
    <message>
        <source>End overlay</source>
        <translation>结束叠加</translation>
    </message>
    <message>
        <source>End the episode as a failure</source>
        <translation>以失败结束本回合</translation>
    </message>
    <message>
        <source>End the episode as a success</source>
        <translation>以成功结束本回合</translation>
    </message>
    <message>
        <source>End the shadow. Engineers only.</source>
        <translation>结束影子运行。仅限工程师。</translation>
    </message>
    <message>
        <source>End the shift, with a note for the next operator (Ctrl+H)</source>
        <translation>结束本班，并给接班人留言（Ctrl+H）</translation>
    </message>
    <message>
        <source>End the tour</source>
        <translation>结束教程</translation>
    </message>
    <message>
        <source>End this release at once</source>
        <translation>立即结束本次发布</translation>
    </message>
    <message>
        <source>Ended at %1: %2 (from %3).</source>
        <translation>已于 %1 结束：%2（始于 %3）。</translation>
    </message>
    <message>
        <source>Engineer layout</source>
        <translation>工程师布局</translation>
    </message>
    <message>
        <source>Entries may have been lost</source>
        <translation>可能丢失了部分条目</translation>
    </message>
    <message>
        <source>Episode</source>
        <translation>回合</translation>
    </message>
    <message>
        <source>Episode %1 has no mark now.</source>
        <translation>回合 %1 现在没有标记。</translation>
    </message>
    <message>
        <source>Episode %1 is likely to fail (risk %2%). %3</source>
        <translation>回合 %1 很可能失败（风险 %2%）。%3</translation>
    </message>
    <message>
        <source>Episode %1 is marked as a failure.</source>
        <translation>回合 %1 已标记为失败。</translation>
    </message>
    <message>
        <source>Episode %1 is marked as a success.</source>
        <translation>回合 %1 已标记为成功。</translation>
    </message>
    <message>
        <source>Episode marked as a failure</source>
        <translation>回合已标记为失败</translation>
    </message>
    <message>
        <source>Episode marked as a success</source>
        <translation>回合已标记为成功</translation>
    </message>
    <message>
        <source>Episodes</source>
        <translation>回合</translation>
    </message>
    <message>
        <source>Every cell that runs this returns to its version before.</source>
        <translation>运行此版本的每个单元都会回到各自的上一个版本。</translation>
    </message>
    <message>
        <source>Every gate will include this case</source>
        <translation>每次门禁测试都将包含此案例</translation>
    </message>
    <message>
        <source>Export</source>
        <translation>导出</translation>
    </message>
    <message>
        <source>Export episodes as a LeRobot dataset…</source>
        <translation>将回合导出为 LeRobot 数据集…</translation>
    </message>
    <message>
        <source>Export the incident</source>
        <translation>导出事件</translation>
    </message>
    <message>
        <source>Export the log</source>
        <translation>导出日志</translation>
    </message>
    <message>
        <source>Export the plots</source>
        <translation>导出曲线图</translation>
    </message>
    <message>
        <source>Export the plots as PNG…</source>
        <translation>将曲线图导出为 PNG…</translation>
    </message>
    <message>
        <source>Export the plotted signals</source>
        <translation>导出已绘制的信号</translation>
    </message>
    <message>
        <source>Export the plotted signals as %1…</source>
        <translation>将已绘制的信号导出为 %1…</translation>
    </message>
    <message>
        <source>Export the range as %1…</source>
        <translation>将区间导出为 %1…</translation>
    </message>
    <message>
        <source>Export the range&apos;s plotted signals as %1…</source>
        <translation>将区间内已绘制的信号导出为 %1…</translation>
    </message>
    <message>
        <source>Export the whole log as %1…</source>
        <translation>将整份日志导出为 %1…</translation>
    </message>
    <message>
        <source>Exporting</source>
        <translation>正在导出</translation>
    </message>
    <message>
        <source>Exporting the incident</source>
        <translation>正在导出事件</translation>
    </message>
    <message>
        <source>Export…</source>
        <translation>导出…</translation>
    </message>
    <message>
        <source>External force</source>
        <translation>外力</translation>
    </message>
    <message>
        <source>Extra lag</source>
        <translation>额外滞后</translation>
    </message>
    <message>
        <source>Extra payload</source>
        <translation>额外负载</translation>
    </message>
    <message>
        <source>F12 stops the robot, from anywhere. Press it.</source>
        <translation>在任何位置按 F12 都能停止机器人。请按一下。</translation>
    </message>
    <message>
        <source>FAIL</source>
        <translation>未通过</translation>
    </message>
    <message>
        <source>Failed trial</source>
        <translation>失败的试验</translation>
    </message>
    <message>
        <source>Failure rate λ</source>
        <translation>失败率 λ</translation>
    </message>
    <message>
        <source>Failures</source>
        <translation>失败</translation>
    </message>
    <message>
        <source>Failures only</source>
        <translation>仅失败</translation>
    </message>
    <message>
        <source>Failures per hour of episodes: the chance of running for a time t without one is exp(−λt).</source>
        <translation>每小时回合时间的失败次数：连续运行 t 而无失败的概率为 exp(−λt)。</translation>
    </message>
    <message>
        <source>Falls</source>
        <translation>摔倒</translation>
    </message>
    <message>
        <source>Fault while not driven</source>
        <translation>未被驱动时发生故障</translation>
    </message>
    <message>
        <source>Fetching the recording from the cell…</source>
        <translation>正在从单元获取记录…</translation>
    </message>
    <message>
        <source>Fidelity %1</source>
        <translation>保真度 %1</translation>
    </message>
    <message>
        <source>Fidelity –</source>
        <translation>保真度 –</translation>
    </message>
    <message>
        <source>Find a signal</source>
        <translation>查找信号</translation>
    </message>
    <message>
        <source>Find an alarm or a name</source>
        <translation>查找报警或姓名</translation>
    </message>
    <message>
        <source>Find the object, and check the fingers&apos; grip.</source>
        <translation>请找到物体，并检查手指的夹持。</translation>
    </message>
    <message>
        <source>Finish</source>
        <translation>完成</translation>
    </message>
    <message>
        <source>Finish this part, go back to the start, and hold (F8)</source>
        <translation>做完当前工件，回到起点并保持（F8）</translation>
    </message>
    <message>
        <source>Fit a calibration, taking what is shown as healthy</source>
        <translation>把所示数据视为正常并拟合标定</translation>
    </message>
    <message>
        <source>Fit to logs…</source>
        <translation>用日志拟合…</translation>
    </message>
    <message>
        <source>Fit to this log</source>
        <translation>用此日志拟合</translation>
    </message>
    <message>
        <source>Fit to this recording</source>
        <translation>用本次记录拟合</translation>
    </message>
    <message>
        <source>Fitted, and not in use until you press Use. Saved in %1</source>
        <translation>已拟合，按“使用”后才生效。已保存在 %1</translation>
    </message>
    <message>
        <source>Fitting…</source>
        <translation>正在拟合…</translation>
    </message>
    <message>
        <source>Five seconds back</source>
        <translation>后退五秒</translation>
    </message>
    <message>
        <source>Five seconds forward</source>
        <translation>前进五秒</translation>
    </message>
    <message>
        <source>Fix the board flat and firmly to the tool, facing the camera.</source>
        <translation>将标定板平整、牢固地固定在工具上，并朝向相机。</translation>
    </message>
    <message>
        <source>Fix the board flat where the camera can see it from many sides.</source>
        <translation>将标定板平整地固定在相机能从多个方向看到的位置。</translation>
    </message>
    <message>
        <source>Floor friction is not fitted: that needs a measured pose of the base.</source>
        <translation>未拟合地面摩擦：这需要实测的基座位姿。</translation>
    </message>
    <message>
        <source>Folder</source>
        <translation>文件夹</translation>
    </message>
    <message>
        <source>Follow</source>
        <translation>跟随</translation>
    </message>
    <message>
        <source>Forward</source>
        <translation>前进</translation>
    </message>
    <message>
        <source>Frame [M]</source>
        <translation>坐标系 [M]</translation>
    </message>
    <message>
        <source>Frames and poses</source>
        <translation>坐标系和位姿</translation>
    </message>
    <message>
        <source>Frames, at this many a second</source>
        <translation>帧，每秒帧数为</translation>
    </message>
    <message>
        <source>Friction has drifted by at most %1 from this calibration, in %2</source>
        <translation>摩擦相对此标定最多漂移了 %1，位于 %2</translation>
    </message>
    <message>
        <source>Friction in %1 has crept to %2 higher than calibrated</source>
        <translation>%1 的摩擦已逐渐比标定值高 %2</translation>
    </message>
    <message>
        <source>Friction in %1 has crept to %2 lower than calibrated</source>
        <translation>%1 的摩擦已逐渐比标定值低 %2</translation>
    </message>
    <message>
        <source>Friction in %1 is %2 higher than calibrated</source>
        <translation>%1 的摩擦比标定值高 %2</translation>
    </message>
    <message>
        <source>Friction in %1 is %2 lower than calibrated</source>
        <translation>%1 的摩擦比标定值低 %2</translation>
    </message>
    <message>
        <source>From</source>
        <translation>来源</translation>
    </message>
    <message>
        <source>From another model, and run for every cell until their files name one: %1</source>
        <translation>来自其他模型，在其文件指明单元之前对所有单元运行：%1</translation>
    </message>
    <message>
        <source>From asking the policy to sending the first command that follows its answer.</source>
        <translation>从询问策略到按其应答发出第一条指令的时间。</translation>
    </message>
    <message>
        <source>From the next episode it drives at %1% speed. If it does well, the robot speeds up by itself.</source>
        <translation>从下一回合起，它以 %1% 的速度驱动。如果表现良好，机器人会自行提速。</translation>
    </message>
    <message>
        <source>From the next episode it drives at full speed, on probation.</source>
        <translation>从下一回合起，它以全速驱动并进入试用期。</translation>
    </message>
    <message>
        <source>Front</source>
        <translation>正面</translation>
    </message>
    <message>
        <source>GB for automatic recordings. Past that the oldest are deleted, but never an incident.</source>
        <translation>自动记录可用的 GB 数。超出后删除最旧的记录，但绝不删除事件。</translation>
    </message>
    <message>
        <source>Gate</source>
        <translation>门禁测试</translation>
    </message>
    <message>
        <source>Gate it on PyBullet too</source>
        <translation>同时在 PyBullet 上测试</translation>
    </message>
    <message>
        <source>Gate result</source>
        <translation>门禁结果</translation>
    </message>
    <message>
        <source>Gate results, training, and policies of your own</source>
        <translation>门禁结果、训练和自有策略</translation>
    </message>
    <message>
        <source>Gathering the samples…</source>
        <translation>正在收集样本…</translation>
    </message>
    <message>
        <source>Gating %1</source>
        <translation>正在测试 %1</translation>
    </message>
    <message>
        <source>Give up
control</source>
        <translation>放弃
控制</translation>
    </message>
    <message>
        <source>Give up control</source>
        <translation>放弃控制</translation>
    </message>
    <message>
        <source>Go
limp</source>
        <translation>卸力</translation>
    </message>
    <message>
        <source>Go limp</source>
        <translation>卸力</translation>
    </message>
    <message>
        <source>Go on from where it was ended</source>
        <translation>从中断处继续</translation>
    </message>
    <message>
        <source>Go to</source>
        <translation>转到</translation>
    </message>
    <message>
        <source>Go to a button, and press it</source>
        <translation>移到按钮并按下</translation>
    </message>
    <message>
        <source>Go to a moment at which it would have acted otherwise</source>
        <translation>跳到它的动作会不同的时刻</translation>
    </message>
    <message>
        <source>Go to the beginning of this episode</source>
        <translation>转到此回合的开头</translation>
    </message>
    <message>
        <source>Go to the cell of this alarm</source>
        <translation>转到此报警所在的单元</translation>
    </message>
    <message>
        <source>Go to the moment of this alarm, and its plots</source>
        <translation>转到此报警的时刻及其曲线</translation>
    </message>
    <message>
        <source>Go to the next failed episode or alarm (N). B goes back.</source>
        <translation>转到下一个失败回合或报警（N）。按 B 返回。</translation>
    </message>
    <message>
        <source>Good parts</source>
        <translation>良品</translation>
    </message>
    <message>
        <source>Good parts an hour</source>
        <translation>每小时良品数</translation>
    </message>
    <message>
        <source>Gripper error</source>
        <translation>夹爪误差</translation>
    </message>
    <message>
        <source>Group [G]</source>
        <translation>关节组 [G]</translation>
    </message>
    <message>
        <source>Guided tour</source>
        <translation>引导教程</translation>
    </message>
    <message>
        <source>HOLD</source>
        <translation>保持</translation>
    </message>
    <message>
        <source>Hand back</source>
        <translation>交还</translation>
    </message>
    <message>
        <source>Hand over</source>
        <translation>交班</translation>
    </message>
    <message>
        <source>Hand over the shift</source>
        <translation>交接班</translation>
    </message>
    <message>
        <source>Hand over…</source>
        <translation>交班…</translation>
    </message>
    <message>
        <source>Handed over to %1</source>
        <translation>已交班给 %1</translation>
    </message>
    <message>
        <source>Handed over to %1.</source>
        <translation>已交班给 %1。</translation>
    </message>
    <message>
        <source>Handover</source>
        <translation>交班</translation>
    </message>
    <message>
        <source>Hash</source>
        <translation>哈希</translation>
    </message>
    <message>
        <source>Have it looked at for a snagged cable or a worn gear.</source>
        <translation>请检查线缆是否被勾住或齿轮是否磨损。</translation>
    </message>
    <message>
        <source>Have its encoder cable checked.</source>
        <translation>请检查其编码器线缆。</translation>
    </message>
    <message>
        <source>Have the joint zeroed, and recalibrate. Do not train on it.</source>
        <translation>请校准该关节的零位并重新标定。不要用它训练。</translation>
    </message>
    <message>
        <source>Have the motor checked. Do not train on it.</source>
        <translation>请检查该电机。不要针对它训练。</translation>
    </message>
    <message>
        <source>Help &gt; Guided tour begins it again</source>
        <translation>可从“帮助 &gt; 引导教程”重新开始</translation>
    </message>
    <message>
        <source>Here</source>
        <translation>本处</translation>
    </message>
    <message>
        <source>High only</source>
        <translation>仅高</translation>
    </message>
    <message>
        <source>History</source>
        <translation>历史</translation>
    </message>
    <message>
        <source>Hold R to lift the tool. It stops when you let go.</source>
        <translation>按住 R 抬起工具，松开即停。</translation>
    </message>
    <message>
        <source>Hold for one step</source>
        <translation>按住走一步</translation>
    </message>
    <message>
        <source>Hold on a warning</source>
        <translation>因预警而保持</translation>
    </message>
    <message>
        <source>Hold to drive a base: forward, sideways, turning</source>
        <translation>按住以驾驶底盘：前后、横移、转向</translation>
    </message>
    <message>
        <source>Hold to drive. Let go, and it stops</source>
        <translation>按住行驶，松开即停</translation>
    </message>
    <message>
        <source>Hold to move the tool</source>
        <translation>按住以移动工具</translation>
    </message>
    <message>
        <source>Hold to move, or drag the ring</source>
        <translation>按住以移动，或拖动圆环</translation>
    </message>
    <message>
        <source>Hold to turn the tool</source>
        <translation>按住以转动工具</translation>
    </message>
    <message>
        <source>Holds</source>
        <translation>保持次数</translation>
    </message>
    <message>
        <source>Home [%1]</source>
        <translation>原位 [%1]</translation>
    </message>
    <message>
        <source>How differently the policy would act on the twin&apos;s state than on the robot&apos;s, over the last five seconds.</source>
        <translation>最近五秒内，策略在孪生体状态与机器人状态下动作的差异。</translation>
    </message>
    <message>
        <source>How far into the overlay to look, from the time in view</source>
        <translation>叠加内容相对当前时间的偏移</translation>
    </message>
    <message>
        <source>How it stands on each other cell</source>
        <translation>其他各单元上的进展</translation>
    </message>
    <message>
        <source>How likely this episode is to fail. The limit is learned from the policy&apos;s successes.</source>
        <translation>本回合失败的可能性。限值由该策略的成功回合学得。</translation>
    </message>
    <message>
        <source>How much later than its calibrated twin the arm carries out a command.</source>
        <translation>机械臂执行指令比标定后的孪生体晚多少。</translation>
    </message>
    <message>
        <source>How often an operator took over during this policy&apos;s recent episodes.</source>
        <translation>此策略最近的回合中操作员接管的次数。</translation>
    </message>
    <message>
        <source>How often the policy decides during an episode.</source>
        <translation>回合中策略做决策的频率。</translation>
    </message>
    <message>
        <source>How unsure the policy is, per action dimension. A rise means that it is in unfamiliar states.</source>
        <translation>策略在每个动作维度上的不确定度。上升表示它处于陌生状态。</translation>
    </message>
    <message>
        <source>INCONCLUSIVE</source>
        <translation>无定论</translation>
    </message>
    <message>
        <source>If a policy is at fault, press Roll back, or Ctrl+B. It asks first if the policy is doing well.</source>
        <translation>如果问题出在策略，请按“回滚”或 Ctrl+B。策略表现良好时，会先询问您。</translation>
    </message>
    <message>
        <source>If it fails, the robot goes back to %1.</source>
        <translation>如果失败，机器人将回到 %1。</translation>
    </message>
    <message>
        <source>Improve %1</source>
        <translation>改进 %1</translation>
    </message>
    <message>
        <source>Improve it by reinforcement learning…</source>
        <translation>用强化学习改进它…</translation>
    </message>
    <message>
        <source>In %1, a comma could mark decimals or thousands.</source>
        <translation>在 %1 中，逗号可能是小数点，也可能是千位分隔符。</translation>
    </message>
    <message>
        <source>In the twin</source>
        <translation>孪生体中</translation>
    </message>
    <message>
        <source>In use: %1</source>
        <translation>使用中：%1</translation>
    </message>
    <message>
        <source>In use: none</source>
        <translation>使用中：无</translation>
    </message>
    <message>
        <source>Incident saved, with the next ten seconds.</source>
        <translation>事件已保存，并包含随后十秒。</translation>
    </message>
    <message>
        <source>Incident saved.</source>
        <translation>事件已保存。</translation>
    </message>
    <message>
        <source>Incident, %1</source>
        <translation>事件：%1</translation>
    </message>
    <message>
        <source>Incidents</source>
        <translation>事件</translation>
    </message>
    <message>
        <source>Incidents and logbooks take %1 GB, over half of the disk budget: raise it, or move incidents out of %2</source>
        <translation>事件和值班日志已占用 %1 GB，超过磁盘配额的一半：请提高配额，或将事件移出 %2</translation>
    </message>
    <message>
        <source>Incidents that nobody has reviewed: %1</source>
        <translation>尚未复核的事件：%1</translation>
    </message>
    <message>
        <source>Incidents: the first %1 of %2</source>
        <translation>事件：%2 个中的前 %1 个</translation>
    </message>
    <message>
        <source>Incumbent</source>
        <translation>现用版本</translation>
    </message>
    <message>
        <source>Instruction</source>
        <translation>指令</translation>
    </message>
    <message>
        <source>Instruction changed</source>
        <translation>指令已更改</translation>
    </message>
    <message>
        <source>Interventions</source>
        <translation>干预</translation>
    </message>
    <message>
        <source>It also signs them in here (Ctrl+Enter)</source>
        <translation>同时在此为接班人签到（Ctrl+Enter）</translation>
    </message>
    <message>
        <source>It cannot be mapped</source>
        <translation>无法映射</translation>
    </message>
    <message>
        <source>It has been started again, and has caught up with the robot&apos;s record.</source>
        <translation>它已重新启动，并已补齐机器人的操作记录。</translation>
    </message>
    <message>
        <source>It has held something there before. Check where the object lies.</source>
        <translation>它之前在此处抓到过物体。请检查物体的位置。</translation>
    </message>
    <message>
        <source>It must have passed the gate.</source>
        <translation>该版本必须已通过门禁测试。</translation>
    </message>
    <message>
        <source>It was not acknowledged</source>
        <translation>未能确认</translation>
    </message>
    <message>
        <source>It was not added</source>
        <translation>未添加</translation>
    </message>
    <message>
        <source>It was not changed</source>
        <translation>未更改</translation>
    </message>
    <message>
        <source>It was not deleted</source>
        <translation>未删除</translation>
    </message>
    <message>
        <source>It was not derived</source>
        <translation>未派生</translation>
    </message>
    <message>
        <source>It was not exported</source>
        <translation>未导出</translation>
    </message>
    <message>
        <source>It was not plotted</source>
        <translation>未绘制</translation>
    </message>
    <message>
        <source>It was not removed</source>
        <translation>未能删除</translation>
    </message>
    <message>
        <source>It was not saved</source>
        <translation>未保存</translation>
    </message>
    <message>
        <source>Its joints match this log&apos;s</source>
        <translation>其关节与此日志相符</translation>
    </message>
    <message>
        <source>Its rank, and how far it is from the twin against this log&apos;s median episode. Click a heading to sort.</source>
        <translation>其名次，以及它偏离孪生体的程度（相对于此日志的中位回合）。点击表头可排序。</translation>
    </message>
    <message>
        <source>Its report…</source>
        <translation>上一班报告…</translation>
    </message>
    <message>
        <source>Jerkiness</source>
        <translation>抖动</translation>
    </message>
    <message>
        <source>Jog</source>
        <translation>点动</translation>
    </message>
    <message>
        <source>Jog at %1 mm/s</source>
        <translation>以 %1 mm/s 点动</translation>
    </message>
    <message>
        <source>Jog frame: %1.</source>
        <translation>点动坐标系：%1。</translation>
    </message>
    <message>
        <source>Jog in this frame (M for the next)</source>
        <translation>在此坐标系中点动（按 M 切换）</translation>
    </message>
    <message>
        <source>Jog refused: %1.</source>
        <translation>点动被拒绝：%1。</translation>
    </message>
    <message>
        <source>Jog step</source>
        <translation>点动步长</translation>
    </message>
    <message>
        <source>Joint</source>
        <translation>关节</translation>
    </message>
    <message>
        <source>Joint error</source>
        <translation>关节误差</translation>
    </message>
    <message>
        <source>Joint friction</source>
        <translation>关节摩擦</translation>
    </message>
    <message>
        <source>Joint group</source>
        <translation>关节组</translation>
    </message>
    <message>
        <source>Joints</source>
        <translation>关节数</translation>
    </message>
    <message>
        <source>KL divergence</source>
        <translation>KL 散度</translation>
    </message>
    <message>
        <source>Keep %1</source>
        <translation>保留 %1</translation>
    </message>
    <message>
        <source>Keep it</source>
        <translation>保留</translation>
    </message>
    <message>
        <source>Keep it in shadow</source>
        <translation>继续影子运行</translation>
    </message>
    <message>
        <source>Keep out: %1</source>
        <translation>禁入：%1</translation>
    </message>
    <message>
        <source>Keep running</source>
        <translation>继续运行</translation>
    </message>
    <message>
        <source>Keep them</source>
        <translation>保留</translation>
    </message>
    <message>
        <source>Keeping the result</source>
        <translation>保存结果</translation>
    </message>
    <message>
        <source>Key</source>
        <translation>按键</translation>
    </message>
    <message>
        <source>Keys</source>
        <translation>快捷键</translation>
    </message>
    <message>
        <source>Knock on a link</source>
        <translation>敲击连杆</translation>
    </message>
    <message>
        <source>LIVE</source>
        <translation>实时</translation>
    </message>
    <message>
        <source>LOOKING BACK at %1</source>
        <translation>正在回看 %1</translation>
    </message>
    <message>
        <source>Large plots</source>
        <translation>放大曲线图</translation>
    </message>
    <message>
        <source>Lasted</source>
        <translation>持续</translation>
    </message>
    <message>
        <source>Latest: %1</source>
        <translation>最近一次：%1</translation>
    </message>
    <message>
        <source>Lay the twin&apos;s picture over the camera&apos;s. They should line up.</source>
        <translation>把孪生体的画面叠加在相机画面上，两者应当重合。</translation>
    </message>
    <message>
        <source>Lay this episode over the one at the cursor, from their beginnings</source>
        <translation>将此回合与光标处的回合从开头对齐叠加</translation>
    </message>
    <message>
        <source>Layouts</source>
        <translation>布局</translation>
    </message>
    <message>
        <source>Learn by trial…</source>
        <translation>试错学习…</translation>
    </message>
    <message>
        <source>Learn residual</source>
        <translation>学习残差</translation>
    </message>
    <message>
        <source>Learn the library&apos;s incidents, in the calibrated twin</source>
        <translation>在已标定的孪生中学习场景库里的事件</translation>
    </message>
    <message>
        <source>Least that is reported: %1</source>
        <translation>可报告的最小值：%1</translation>
    </message>
    <message>
        <source>Leaving operator</source>
        <translation>交班人</translation>
    </message>
    <message>
        <source>Left</source>
        <translation>左</translation>
    </message>
    <message>
        <source>Left out %1: %2.</source>
        <translation>已排除 %1：%2。</translation>
    </message>
    <message>
        <source>Left out, as no help on held-out data: %1.</source>
        <translation>因对留出数据没有帮助而略去：%1。</translation>
    </message>
    <message>
        <source>Lens out of focus</source>
        <translation>镜头失焦</translation>
    </message>
    <message>
        <source>Let %1 drive</source>
        <translation>允许 %1 驱动</translation>
    </message>
    <message>
        <source>Let go of every control, then press again.</source>
        <translation>请松开所有按键，再重新按下。</translation>
    </message>
    <message>
        <source>Let it drive</source>
        <translation>允许驱动</translation>
    </message>
    <message>
        <source>Let it drive…</source>
        <translation>允许驱动…</translation>
    </message>
    <message>
        <source>Let the policy drive (Ctrl+R)</source>
        <translation>交由策略控制 (Ctrl+R)</translation>
    </message>
    <message>
        <source>Letting %1 drive</source>
        <translation>正在允许 %1 驱动</translation>
    </message>
    <message>
        <source>Letting it drive</source>
        <translation>允许驱动</translation>
    </message>
    <message>
        <source>Light changed</source>
        <translation>光照变化</translation>
    </message>
    <message>
        <source>Light theme</source>
        <translation>浅色主题</translation>
    </message>
    <message>
        <source>Likely to fail</source>
        <translation>很可能失败</translation>
    </message>
    <message>
        <source>Likely to fail: %1</source>
        <translation>很可能失败：%1</translation>
    </message>
    <message>
        <source>Limit hits</source>
        <translation>触限</translation>
    </message>
    <message>
        <source>Link inertias, payload and tilt are not fitted: that needs joint efforts.</source>
        <translation>未拟合连杆惯量、负载和倾斜：这需要关节力矩。</translation>
    </message>
    <message>
        <source>List every occurrence</source>
        <translation>列出每一次发生</translation>
    </message>
    <message>
        <source>Loading this moment from the cell&apos;s recording…</source>
        <translation>正在从单元的记录加载此时刻…</translation>
    </message>
    <message>
        <source>Loading…</source>
        <translation>正在加载…</translation>
    </message>
    <message>
        <source>Locate a camera, and find the joints&apos; zeros</source>
        <translation>标定相机位姿，并求关节零位</translation>
    </message>
    <message>
        <source>Locate the camera, and find the joints&apos; zeros</source>
        <translation>标定该相机的位姿，并求关节零位</translation>
    </message>
    <message>
        <source>Logs (%1)</source>
        <translation>日志 (%1)</translation>
    </message>
    <message>
        <source>Logs that you open are listed here</source>
        <translation>打开过的日志会列在这里</translation>
    </message>
    <message>
        <source>Look for what has changed in the cell, and recalibrate before you train.</source>
        <translation>请查看工作单元中有何变化，并在训练前重新标定。</translation>
    </message>
    <message>
        <source>Look from here (Ctrl+%1)</source>
        <translation>从此方向观看（Ctrl+%1）</translation>
    </message>
    <message>
        <source>Loop</source>
        <translation>循环</translation>
    </message>
    <message>
        <source>Lost grasp: the object slipped from %1</source>
        <translation>抓取脱落：物体从 %1 滑落</translation>
    </message>
    <message>
        <source>Low-pass filter</source>
        <translation>低通滤波</translation>
    </message>
    <message>
        <source>Low-pass filter…</source>
        <translation>低通滤波…</translation>
    </message>
    <message>
        <source>MTBF</source>
        <translation>平均无故障时间</translation>
    </message>
    <message>
        <source>Make another</source>
        <translation>另建一个</translation>
    </message>
    <message>
        <source>Map the columns of %1</source>
        <translation>映射 %1 的列</translation>
    </message>
    <message>
        <source>Map this table&apos;s columns…</source>
        <translation>映射此表格的列…</translation>
    </message>
    <message>
        <source>Maps (%1)</source>
        <translation>映射 (%1)</translation>
    </message>
    <message>
        <source>Mark the episode as a failure</source>
        <translation>将回合标记为失败</translation>
    </message>
    <message>
        <source>Mark the episode as a success</source>
        <translation>将回合标记为成功</translation>
    </message>
    <message>
        <source>Mark this episode as a failure (X)</source>
        <translation>将此回合标记为失败 (X)</translation>
    </message>
    <message>
        <source>Mark this episode as a success (Y)</source>
        <translation>将此回合标记为成功 (Y)</translation>
    </message>
    <message>
        <source>Marking the episode</source>
        <translation>标记回合</translation>
    </message>
    <message>
        <source>Maximum</source>
        <translation>最大值</translation>
    </message>
    <message>
        <source>Mean</source>
        <translation>平均值</translation>
    </message>
    <message>
        <source>Mean base error, %1 s open loop</source>
        <translation>开环 %1 秒的平均基座误差</translation>
    </message>
    <message>
        <source>Mean distance, after time warping, between the tool&apos;s path and the twin&apos;s own: the median of three.</source>
        <translation>时间规整后工具路径与孪生体路径的平均距离，取三次的中位数。</translation>
    </message>
    <message>
        <source>Mean joint error with learned friction</source>
        <translation>计入学习摩擦后的平均关节误差</translation>
    </message>
    <message>
        <source>Mean joint error, %1 s open loop</source>
        <translation>开环 %1 秒的平均关节误差</translation>
    </message>
    <message>
        <source>Mean time between failures, counting time spent in episodes.</source>
        <translation>平均失败间隔，只计回合内的时间。</translation>
    </message>
    <message>
        <source>Mean time that this policy&apos;s recent successful episodes took.</source>
        <translation>此策略近期成功回合的平均用时。</translation>
    </message>
    <message>
        <source>Mean tool error near a learned surface</source>
        <translation>学习到的表面附近的平均工具误差</translation>
    </message>
    <message>
        <source>Mean tool error, %1 s open loop</source>
        <translation>开环 %1 秒的平均工具误差</translation>
    </message>
    <message>
        <source>Measure between two cursors (V). Or Shift-drag on a plot.</source>
        <translation>在两个测量光标之间测量 (V)。也可在曲线图上按住 Shift 拖动。</translation>
    </message>
    <message>
        <source>Measure its squares, and press Start capturing. Then take over and jog. A view is taken each time the arm stops somewhere new with the board in sight.</source>
        <translation>测量方格边长，然后按“开始采集”。接着接管并点动。机械臂每次停在新位置且能看到标定板时，都会采集一个视图。</translation>
    </message>
    <message>
        <source>Measure the board: %1.</source>
        <translation>请测量标定板：%1。</translation>
    </message>
    <message>
        <source>Measuring %1 in the twin…</source>
        <translation>正在孪生中测量 %1…</translation>
    </message>
    <message>
        <source>Medium and high</source>
        <translation>中和高</translation>
    </message>
    <message>
        <source>Mend the camera. No policy may drive without it.</source>
        <translation>请修复相机。没有它，任何策略都不得运行。</translation>
    </message>
    <message>
        <source>Method</source>
        <translation>方法</translation>
    </message>
    <message>
        <source>Metres</source>
        <translation>米</translation>
    </message>
    <message>
        <source>Microseconds</source>
        <translation>微秒</translation>
    </message>
    <message>
        <source>Millimetres</source>
        <translation>毫米</translation>
    </message>
    <message>
        <source>Milliseconds</source>
        <translation>毫秒</translation>
    </message>
    <message>
        <source>Minimum</source>
        <translation>最小值</translation>
    </message>
    <message>
        <source>Missed grasp: %1 closed on nothing</source>
        <translation>抓取落空：%1 闭合时未夹到物体</translation>
    </message>
    <message>
        <source>Mode</source>
        <translation>模式</translation>
    </message>
    <message>
        <source>Mode %1 to %2</source>
        <translation>模式由%1变为%2</translation>
    </message>
    <message>
        <source>Models (%1)</source>
        <translation>模型 (%1)</translation>
    </message>
    <message>
        <source>More</source>
        <translation>更多</translation>
    </message>
    <message>
        <source>Motion %1.</source>
        <translation>运动%1。</translation>
    </message>
    <message>
        <source>Motion limited</source>
        <translation>运动受限</translation>
    </message>
    <message>
        <source>Motor currents, in amperes</source>
        <translation>电机电流，单位为安培</translation>
    </message>
    <message>
        <source>Motor strain</source>
        <translation>电机异常负荷</translation>
    </message>
    <message>
        <source>Move nearer and farther, and bring the board into the picture&apos;s corners</source>
        <translation>改变远近，并让标定板出现在画面的四角</translation>
    </message>
    <message>
        <source>Move the camera with the robot</source>
        <translation>让视角随机器人移动</translation>
    </message>
    <message>
        <source>NEW</source>
        <translation>新</translation>
    </message>
    <message>
        <source>NEW, has ended</source>
        <translation>新，已结束</translation>
    </message>
    <message>
        <source>NO</source>
        <translation>否</translation>
    </message>
    <message>
        <source>NO LINK</source>
        <translation>连接中断</translation>
    </message>
    <message>
        <source>Name</source>
        <translation>名称</translation>
    </message>
    <message>
        <source>Name the board that this log&apos;s pictures show, and press Solve</source>
        <translation>填写此日志图像中的标定板，然后按“求解”</translation>
    </message>
    <message>
        <source>Nanoseconds</source>
        <translation>纳秒</translation>
    </message>
    <message>
        <source>Nearer</source>
        <translation>靠近</translation>
    </message>
    <message>
        <source>New here? A two-minute tour causes a fault, and shows what to do about it.</source>
        <translation>初次使用？两分钟的教程会制造一个故障，并演示如何处理。</translation>
    </message>
    <message>
        <source>New object in view</source>
        <translation>视野中出现新物体</translation>
    </message>
    <message>
        <source>Next</source>
        <translation>下一步</translation>
    </message>
    <message>
        <source>Next &amp;operator</source>
        <translation>接班人(&amp;O)</translation>
    </message>
    <message>
        <source>Next failure</source>
        <translation>下一个失败</translation>
    </message>
    <message>
        <source>Next jog frame</source>
        <translation>下一个点动坐标系</translation>
    </message>
    <message>
        <source>Next jog step</source>
        <translation>下一个点动步长</translation>
    </message>
    <message>
        <source>Next joint group</source>
        <translation>下一个关节组</translation>
    </message>
    <message>
        <source>Next panel</source>
        <translation>下一个面板</translation>
    </message>
    <message>
        <source>No alarm fits the filters</source>
        <translation>没有符合筛选条件的报警</translation>
    </message>
    <message>
        <source>No alarm waits to be acknowledged.</source>
        <translation>没有待确认的报警。</translation>
    </message>
    <message>
        <source>No alarms</source>
        <translation>没有报警</translation>
    </message>
    <message>
        <source>No alarms in what was watched</source>
        <translation>已监视的范围内没有报警</translation>
    </message>
    <message>
        <source>No calibration was made: %1.</source>
        <translation>未生成标定：%1。</translation>
    </message>
    <message>
        <source>No calibration was made: %1: %2.</source>
        <translation>未生成标定：%1：%2。</translation>
    </message>
    <message>
        <source>No cell that takes commands is connected.</source>
        <translation>没有已连接且接受指令的单元。</translation>
    </message>
    <message>
        <source>No counts without the cell&apos;s monitor</source>
        <translation>没有单元的监控进程，无法计数</translation>
    </message>
    <message>
        <source>No data came from the robot for %1 s</source>
        <translation>机器人有 %1 秒没有发来数据</translation>
    </message>
    <message>
        <source>No data for %1 s</source>
        <translation>%1 秒无数据</translation>
    </message>
    <message>
        <source>No downtime</source>
        <translation>没有停机</translation>
    </message>
    <message>
        <source>No earlier pass counts</source>
        <translation>此前的通过结果均不再有效</translation>
    </message>
    <message>
        <source>No episode failed.</source>
        <translation>没有失败的回合。</translation>
    </message>
    <message>
        <source>No episodes</source>
        <translation>没有回合</translation>
    </message>
    <message>
        <source>No failure: %1</source>
        <translation>没有失败：%1</translation>
    </message>
    <message>
        <source>No fault can be diagnosed from these signals</source>
        <translation>无法根据这些信号诊断任何故障</translation>
    </message>
    <message>
        <source>No fresh picture from this camera</source>
        <translation>此相机没有新图像</translation>
    </message>
    <message>
        <source>No incidents.</source>
        <translation>没有事件。</translation>
    </message>
    <message>
        <source>No incidents. F9 saves one.</source>
        <translation>没有事件。按 F9 保存一个。</translation>
    </message>
    <message>
        <source>No jogging while the view is stale</source>
        <translation>画面过期时不能点动</translation>
    </message>
    <message>
        <source>No jogging while the window has an error</source>
        <translation>窗口出错时不能点动</translation>
    </message>
    <message>
        <source>No jogging without a fresh picture from every camera</source>
        <translation>并非每台相机都有最新图像，不能点动</translation>
    </message>
    <message>
        <source>No policy could keep the robot standing, so it goes limp and sinks. This is not an emergency stop.</source>
        <translation>没有策略能让机器人保持站立，因此它将卸力并下沉。这不是急停。</translation>
    </message>
    <message>
        <source>No residual is kept: it did not help on held-out data.</source>
        <translation>未保留残差模型：它在留出数据上没有帮助。</translation>
    </message>
    <message>
        <source>No residual is kept: one is learned only for arms and hands.</source>
        <translation>未保留残差模型：只为机械臂和灵巧手学习残差。</translation>
    </message>
    <message>
        <source>No residual is kept: the logs have too little free motion to learn one from.</source>
        <translation>未保留残差模型：日志中的自由运动太少，无法学习。</translation>
    </message>
    <message>
        <source>No residual is kept: the physics itself is not fitted.</source>
        <translation>未保留残差模型：物理模型本身未经拟合。</translation>
    </message>
    <message>
        <source>No runs yet</source>
        <translation>还没有训练记录</translation>
    </message>
    <message>
        <source>No space left on device</source>
        <translation>磁盘空间不足</translation>
    </message>
    <message>
        <source>No steps [5]</source>
        <translation>连续 [5]</translation>
    </message>
    <message>
        <source>No torque limits are learned, and no collision is detected: most joints must move for that.</source>
        <translation>未学习力矩限值，也不会检测碰撞：这需要大多数关节都有运动。</translation>
    </message>
    <message>
        <source>No twin while it is down or limp</source>
        <translation>倒地或卸力时无孪生体</translation>
    </message>
    <message>
        <source>No twin: needs commanded positions</source>
        <translation>无孪生体：需要指令位置</translation>
    </message>
    <message>
        <source>No twin: needs the base&apos;s pose or an IMU</source>
        <translation>无孪生体：需要基座位姿或 IMU</translation>
    </message>
    <message>
        <source>No, thanks</source>
        <translation>不用了</translation>
    </message>
    <message>
        <source>Nobody has handed over yet</source>
        <translation>还没有人交过班</translation>
    </message>
    <message>
        <source>Nobody was signed in</source>
        <translation>未能签到</translation>
    </message>
    <message>
        <source>Norm</source>
        <translation>范数</translation>
    </message>
    <message>
        <source>Norm (absolute value)</source>
        <translation>范数（绝对值）</translation>
    </message>
    <message>
        <source>Normalised, -100 to 100 (SO-100 and SO-101)</source>
        <translation>归一化，-100 至 100（SO-100 和 SO-101）</translation>
    </message>
    <message>
        <source>Not acknowledged: %1</source>
        <translation>未确认：%1</translation>
    </message>
    <message>
        <source>Not calibrated: fit to a log in which the robot moves</source>
        <translation>未标定：请用机器人有运动的日志拟合</translation>
    </message>
    <message>
        <source>Not calibrated: only gross faults can show, and none does</source>
        <translation>未标定：只能发现严重故障，目前没有</translation>
    </message>
    <message>
        <source>Not connected: %1</source>
        <translation>未连接：%1</translation>
    </message>
    <message>
        <source>Not known: do without them</source>
        <translation>未知：不使用</translation>
    </message>
    <message>
        <source>Not measurable: needs %1</source>
        <translation>无法测量：需要%1</translation>
    </message>
    <message>
        <source>Not measurable: needs a model of the robot</source>
        <translation>无法测量：需要机器人模型</translation>
    </message>
    <message>
        <source>Not measurable: needs episode outcomes.</source>
        <translation>无法测量：需要回合结果。</translation>
    </message>
    <message>
        <source>Not measurable: needs the robot&apos;s modes.</source>
        <translation>无法测量：需要机器人的模式。</translation>
    </message>
    <message>
        <source>Not recording (%1)</source>
        <translation>未在记录（%1）</translation>
    </message>
    <message>
        <source>Not reproduced: %1</source>
        <translation>未能复现：%1</translation>
    </message>
    <message>
        <source>Not running (%1): %2</source>
        <translation>未在运行（%1）：%2</translation>
    </message>
    <message>
        <source>Not watched: %1</source>
        <translation>未监视：%1</translation>
    </message>
    <message>
        <source>Note</source>
        <translation>备注</translation>
    </message>
    <message>
        <source>Note at %1</source>
        <translation>%1 的备注</translation>
    </message>
    <message>
        <source>Note saved.</source>
        <translation>备注已保存。</translation>
    </message>
    <message>
        <source>Note: “%1”</source>
        <translation>备注：“%1”</translation>
    </message>
    <message>
        <source>Notes</source>
        <translation>备注</translation>
    </message>
    <message>
        <source>Nothing can pass until it is mended</source>
        <translation>修复之前任何版本都无法通过</translation>
    </message>
    <message>
        <source>Nothing is being recorded, but the plotted signals can be exported.</source>
        <translation>当前没有录制，但可以导出已绘制的信号。</translation>
    </message>
    <message>
        <source>Nothing is open</source>
        <translation>没有未结事项</translation>
    </message>
    <message>
        <source>Nothing is watched, so there can be no alarm</source>
        <translation>未监视任何内容，因此不会有报警</translation>
    </message>
    <message>
        <source>Nothing shows that %1 is failing</source>
        <translation>没有迹象表明 %1 有问题</translation>
    </message>
    <message>
        <source>Nothing slipped, so floor friction has only a lower bound.</source>
        <translation>没有发生打滑，因此地面摩擦只有下限。</translation>
    </message>
    <message>
        <source>Nothing was open.</source>
        <translation>当时没有未结事项。</translation>
    </message>
    <message>
        <source>Nothing yet</source>
        <translation>暂无</translation>
    </message>
    <message>
        <source>OK</source>
        <translation>正常</translation>
    </message>
    <message>
        <source>On PyBullet its success differs by %1 points, and most by %2 in %3</source>
        <translation>在 PyBullet 上成功率相差 %1 个百分点，在 %3 中相差最大，为 %2</translation>
    </message>
    <message>
        <source>On average %1 of running for each of %2 failed episodes.</source>
        <translation>共 %2 个失败回合，平均每运行 %1失败一次。</translation>
    </message>
    <message>
        <source>On the base</source>
        <translation>在基座上</translation>
    </message>
    <message>
        <source>On the ground</source>
        <translation>着地</translation>
    </message>
    <message>
        <source>On the line</source>
        <translation>产线上</translation>
    </message>
    <message>
        <source>On the tool</source>
        <translation>在工具上</translation>
    </message>
    <message>
        <source>One frame back</source>
        <translation>后退一帧</translation>
    </message>
    <message>
        <source>One frame back (,)</source>
        <translation>后退一帧 (,)</translation>
    </message>
    <message>
        <source>One frame forward</source>
        <translation>前进一帧</translation>
    </message>
    <message>
        <source>One frame forward (.)</source>
        <translation>前进一帧 (.)</translation>
    </message>
    <message>
        <source>Only the pictures have been read this far</source>
        <translation>此处目前只读取了图像</translation>
    </message>
    <message>
        <source>Open</source>
        <translation>打开</translation>
    </message>
    <message>
        <source>Open [%1]</source>
        <translation>张开 [%1]</translation>
    </message>
    <message>
        <source>Open a folder…</source>
        <translation>打开文件夹…</translation>
    </message>
    <message>
        <source>Open a log</source>
        <translation>打开日志</translation>
    </message>
    <message>
        <source>Open a log…</source>
        <translation>打开日志…</translation>
    </message>
    <message>
        <source>Open recent</source>
        <translation>最近打开</translation>
    </message>
    <message>
        <source>Open the cell</source>
        <translation>打开单元</translation>
    </message>
    <message>
        <source>Open the demo</source>
        <translation>打开演示</translation>
    </message>
    <message>
        <source>Open the demo on wheels</source>
        <translation>打开轮式机器人演示</translation>
    </message>
    <message>
        <source>Open the trial</source>
        <translation>打开试验</translation>
    </message>
    <message>
        <source>Open then:</source>
        <translation>当时的未结事项：</translation>
    </message>
    <message>
        <source>Operator layout</source>
        <translation>操作员布局</translation>
    </message>
    <message>
        <source>Other alarms cannot be shown. The robot&apos;s controls do not depend on it.</source>
        <translation>无法显示其他报警。机器人的控制不依赖于它。</translation>
    </message>
    <message>
        <source>Out of view: %1</source>
        <translation>视野之外：%1</translation>
    </message>
    <message>
        <source>Outcome</source>
        <translation>结果</translation>
    </message>
    <message>
        <source>Outside force</source>
        <translation>外力</translation>
    </message>
    <message>
        <source>Overlay</source>
        <translation>叠加</translation>
    </message>
    <message>
        <source>Overlay another log…</source>
        <translation>叠加另一份日志…</translation>
    </message>
    <message>
        <source>Overlay offset</source>
        <translation>叠加偏移</translation>
    </message>
    <message>
        <source>Overlay: %1</source>
        <translation>叠加：%1</translation>
    </message>
    <message>
        <source>Override the gate</source>
        <translation>越过门禁</translation>
    </message>
    <message>
        <source>Overview</source>
        <translation>总览</translation>
    </message>
    <message>
        <source>PASS</source>
        <translation>通过</translation>
    </message>
    <message>
        <source>POLICY</source>
        <translation>策略</translation>
    </message>
    <message>
        <source>Pairs of figures are the candidate&apos;s, then the incumbent&apos;s</source>
        <translation>成对数字依次为候选版本和现用版本</translation>
    </message>
    <message>
        <source>Panels</source>
        <translation>面板</translation>
    </message>
    <message>
        <source>Part seen in the wrong place</source>
        <translation>工件位置识别错误</translation>
    </message>
    <message>
        <source>Parts</source>
        <translation>工件</translation>
    </message>
    <message>
        <source>Parts are at least %1 mm from where the camera sees them</source>
        <translation>工件与相机识别的位置至少相差 %1 mm</translation>
    </message>
    <message>
        <source>Parts are not where the camera sees them</source>
        <translation>工件不在相机识别的位置</translation>
    </message>
    <message>
        <source>Path distance</source>
        <translation>路径距离</translation>
    </message>
    <message>
        <source>Pause</source>
        <translation>暂停</translation>
    </message>
    <message>
        <source>Pause view</source>
        <translation>暂停画面</translation>
    </message>
    <message>
        <source>Payload is %1 kg heavier than expected</source>
        <translation>负载比预期重 %1 kg</translation>
    </message>
    <message>
        <source>Payload is %1 kg lighter than expected</source>
        <translation>负载比预期轻 %1 kg</translation>
    </message>
    <message>
        <source>Permission denied</source>
        <translation>没有权限</translation>
    </message>
    <message>
        <source>Physical, behavioural and task fidelity, weighted 0.3, 0.4 and 0.3. 50 is the limit.</source>
        <translation>物理、行为和任务保真度，权重为 0.3、0.4 和 0.3。限值为 50。</translation>
    </message>
    <message>
        <source>Picture frozen</source>
        <translation>画面冻结</translation>
    </message>
    <message>
        <source>Play</source>
        <translation>播放</translation>
    </message>
    <message>
        <source>Play or pause</source>
        <translation>播放或暂停</translation>
    </message>
    <message>
        <source>Play or pause the view (P). The robot is not affected.</source>
        <translation>播放或暂停画面（P）。机器人不受影响。</translation>
    </message>
    <message>
        <source>Play that version as a ghost</source>
        <translation>以虚影播放该版本</translation>
    </message>
    <message>
        <source>Play this episode over and over</source>
        <translation>反复播放此回合</translation>
    </message>
    <message>
        <source>Playback speed</source>
        <translation>播放速度</translation>
    </message>
    <message>
        <source>Plot layouts</source>
        <translation>曲线图布局</translation>
    </message>
    <message>
        <source>Policies</source>
        <translation>策略</translation>
    </message>
    <message>
        <source>Policies (%1)</source>
        <translation>策略 (%1)</translation>
    </message>
    <message>
        <source>Policy</source>
        <translation>策略</translation>
    </message>
    <message>
        <source>Policy %1 succeeds in only %2 of episodes</source>
        <translation>策略 %1 的回合成功率仅为 %2</translation>
    </message>
    <message>
        <source>Policy %1 succeeds in only %2 of episodes, and fails in the twin too</source>
        <translation>策略 %1 的回合成功率仅为 %2，在孪生体中同样失败</translation>
    </message>
    <message>
        <source>Policy filter</source>
        <translation>策略筛选</translation>
    </message>
    <message>
        <source>Policy rate</source>
        <translation>策略频率</translation>
    </message>
    <message>
        <source>Position error</source>
        <translation>位置误差</translation>
    </message>
    <message>
        <source>Predicted failure</source>
        <translation>预测的失败</translation>
    </message>
    <message>
        <source>Predicted path</source>
        <translation>预测路径</translation>
    </message>
    <message>
        <source>Press Ctrl+R to hand back to the policy.</source>
        <translation>按 Ctrl+R 把控制权交还给策略。</translation>
    </message>
    <message>
        <source>Press T to take over. The banner changes only when the robot confirms.</source>
        <translation>按 T 接管。只有机器人确认后，横幅才会改变。</translation>
    </message>
    <message>
        <source>Press Y when the episode has succeeded, or X when it has failed.</source>
        <translation>回合成功时按 Y，失败时按 X。</translation>
    </message>
    <message>
        <source>Previous failure</source>
        <translation>上一个失败</translation>
    </message>
    <message>
        <source>Previous panel</source>
        <translation>上一个面板</translation>
    </message>
    <message>
        <source>Print…</source>
        <translation>打印…</translation>
    </message>
    <message>
        <source>Priority</source>
        <translation>优先级</translation>
    </message>
    <message>
        <source>Priority filter</source>
        <translation>优先级筛选</translation>
    </message>
    <message>
        <source>Probation</source>
        <translation>试用期</translation>
    </message>
    <message>
        <source>Push of %1 N on the body</source>
        <translation>机身受到 %1 N 的推挤</translation>
    </message>
    <message>
        <source>Push on the tool</source>
        <translation>推挤工具</translation>
    </message>
    <message>
        <source>Push on the trunk</source>
        <translation>推躯干</translation>
    </message>
    <message>
        <source>Put it back, or calibrate it again in the Calibration tab.</source>
        <translation>请将其复位，或在“标定”页重新标定。</translation>
    </message>
    <message>
        <source>Put it back. If it is meant to stay so, acknowledge this.</source>
        <translation>请将其复位。若今后保持如此，请确认此报警。</translation>
    </message>
    <message>
        <source>Put the camera back, or else recalibrate it and train a version for its new place.</source>
        <translation>请将相机放回原位，或重新标定并为新位置训练一个版本。</translation>
    </message>
    <message>
        <source>REPLAY</source>
        <translation>回放</translation>
    </message>
    <message>
        <source>RMS difference between the policy&apos;s actions on the robot&apos;s state and on the twin&apos;s, in its own units.</source>
        <translation>策略在机器人状态与孪生体状态下所给动作的均方根差，单位为策略自身的单位。</translation>
    </message>
    <message>
        <source>RMS difference between the robot&apos;s and the twin&apos;s tool acceleration over about a second.</source>
        <translation>约一秒内机器人与孪生体工具加速度之差的均方根。</translation>
    </message>
    <message>
        <source>RMS difference between what two chunks in a row plan for the same steps, in the policy&apos;s own units.</source>
        <translation>相邻两个动作块对相同步所作规划的均方根差，单位为策略自身的单位。</translation>
    </message>
    <message>
        <source>Radians</source>
        <translation>弧度</translation>
    </message>
    <message>
        <source>Range</source>
        <translation>区间</translation>
    </message>
    <message>
        <source>Range from here (A)</source>
        <translation>区间从此处开始 (A)</translation>
    </message>
    <message>
        <source>Range to here (B)</source>
        <translation>区间到此处结束 (B)</translation>
    </message>
    <message>
        <source>Read-only file system</source>
        <translation>文件系统为只读</translation>
    </message>
    <message>
        <source>Reading %1…</source>
        <translation>正在读取 %1…</translation>
    </message>
    <message>
        <source>Reason</source>
        <translation>原因</translation>
    </message>
    <message>
        <source>Recalibrate the camera. Do not train: a policy would learn the offset, and miss once it is gone.</source>
        <translation>请重新标定相机。不要训练：策略会学到这个偏移，偏移消除后就会抓空。</translation>
    </message>
    <message>
        <source>Recalibrate.</source>
        <translation>请重新标定。</translation>
    </message>
    <message>
        <source>Recent logs</source>
        <translation>最近的日志</translation>
    </message>
    <message>
        <source>Record</source>
        <translation>操作记录</translation>
    </message>
    <message>
        <source>Reduced speed</source>
        <translation>降速运行</translation>
    </message>
    <message>
        <source>Reinforcement learning</source>
        <translation>强化学习</translation>
    </message>
    <message>
        <source>Release across the line</source>
        <translation>发布到整条产线</translation>
    </message>
    <message>
        <source>Release in stages</source>
        <translation>分阶段发布</translation>
    </message>
    <message>
        <source>Remove every plot</source>
        <translation>移除所有曲线图</translation>
    </message>
    <message>
        <source>Remove the derived signal</source>
        <translation>删除派生信号</translation>
    </message>
    <message>
        <source>Remove this run of %1? It can then be neither seen nor resumed.</source>
        <translation>删除 %1 的这次训练？之后将无法查看或继续。</translation>
    </message>
    <message>
        <source>Remove this run, and not its version</source>
        <translation>删除这次训练的记录，但保留其版本</translation>
    </message>
    <message>
        <source>Remove what does not belong in the camera&apos;s view.</source>
        <translation>请移走不应出现在相机视野中的物体。</translation>
    </message>
    <message>
        <source>Remove what the arm ran into.</source>
        <translation>请移走机械臂撞到的物体。</translation>
    </message>
    <message>
        <source>Replace the layout “%1”?</source>
        <translation>替换布局“%1”？</translation>
    </message>
    <message>
        <source>Replay a log</source>
        <translation>回放日志</translation>
    </message>
    <message>
        <source>Replay the 30 s before it and the 10 s after</source>
        <translation>回放其前 30 秒和后 10 秒</translation>
    </message>
    <message>
        <source>Replay this recording</source>
        <translation>回放本次记录</translation>
    </message>
    <message>
        <source>Report of an alarm</source>
        <translation>上报报警</translation>
    </message>
    <message>
        <source>Reproduce</source>
        <translation>复现</translation>
    </message>
    <message>
        <source>Reproduce this moment</source>
        <translation>复现此刻</translation>
    </message>
    <message>
        <source>Reproduced: %1</source>
        <translation>已复现：%1</translation>
    </message>
    <message>
        <source>Reproducing</source>
        <translation>正在复现</translation>
    </message>
    <message>
        <source>Reproduction</source>
        <translation>复现</translation>
    </message>
    <message>
        <source>Reset</source>
        <translation>复位</translation>
    </message>
    <message>
        <source>Reset is not possible while %1.</source>
        <translation>%1，无法复位。</translation>
    </message>
    <message>
        <source>Reset the layout</source>
        <translation>重置布局</translation>
    </message>
    <message>
        <source>Restore the cell&apos;s look, adapt the policy to it, or train a version that copes.</source>
        <translation>请恢复单元的外观，或让策略适配它，或训练一个能应对的版本。</translation>
    </message>
    <message>
        <source>Resume</source>
        <translation>继续</translation>
    </message>
    <message>
        <source>Return of each reward term in a trial: %1</source>
        <translation>每次试验中各奖励项的回报：%1</translation>
    </message>
    <message>
        <source>Return to all the cells (Ctrl+0). It gives up control of this one.</source>
        <translation>返回全部单元（Ctrl+0），并放弃对此单元的控制。</translation>
    </message>
    <message>
        <source>Return to live to jog</source>
        <translation>回到实时后才能点动</translation>
    </message>
    <message>
        <source>Return to the calibration before</source>
        <translation>回到之前的标定</translation>
    </message>
    <message>
        <source>Return to the present (End)</source>
        <translation>回到当前 (End)</translation>
    </message>
    <message>
        <source>Return to the previous policy at once (Ctrl+B)</source>
        <translation>立即回到上一个策略 (Ctrl+B)</translation>
    </message>
    <message>
        <source>Return to the selected earlier version at once</source>
        <translation>立即回到所选的较早版本</translation>
    </message>
    <message>
        <source>Reversed</source>
        <translation>反向</translation>
    </message>
    <message>
        <source>Revert</source>
        <translation>还原</translation>
    </message>
    <message>
        <source>Review</source>
        <translation>复核</translation>
    </message>
    <message>
        <source>Review the incident</source>
        <translation>复核事件</translation>
    </message>
    <message>
        <source>Review…</source>
        <translation>复核…</translation>
    </message>
    <message>
        <source>Reward a step</source>
        <translation>每步奖励</translation>
    </message>
    <message>
        <source>Reward rose while success did not (%1 against %2): the term %3 pays %4 against %5, %6</source>
        <translation>奖励上升而成功率没有提高（%1 对 %2）：奖励项 %3 为 %4 对 %5，%6</translation>
    </message>
    <message>
        <source>Rewards need %1</source>
        <translation>奖励项需要%1</translation>
    </message>
    <message>
        <source>Right</source>
        <translation>右</translation>
    </message>
    <message>
        <source>Risk %1%</source>
        <translation>风险 %1%</translation>
    </message>
    <message>
        <source>Risk not measurable</source>
        <translation>风险无法测量</translation>
    </message>
    <message>
        <source>Robot</source>
        <translation>机器人</translation>
    </message>
    <message>
        <source>Robot&apos;s clock %1 s</source>
        <translation>机器人时钟 %1 秒</translation>
    </message>
    <message>
        <source>Roll all back</source>
        <translation>全部回滚</translation>
    </message>
    <message>
        <source>Roll all back…</source>
        <translation>全部回滚…</translation>
    </message>
    <message>
        <source>Roll back</source>
        <translation>回滚</translation>
    </message>
    <message>
        <source>Roll back
cancel %1</source>
        <translation>回滚
取消 %1</translation>
    </message>
    <message>
        <source>Roll back
to %1</source>
        <translation>回滚
至 %1</translation>
    </message>
    <message>
        <source>Roll back to %1</source>
        <translation>回滚到 %1</translation>
    </message>
    <message>
        <source>Roll back unconfirmed: the robot reports another policy.</source>
        <translation>回滚未获确认：机器人报告的是另一个策略。</translation>
    </message>
    <message>
        <source>Roll back.</source>
        <translation>回滚。</translation>
    </message>
    <message>
        <source>Roll out</source>
        <translation>推广</translation>
    </message>
    <message>
        <source>Roll out…</source>
        <translation>推广…</translation>
    </message>
    <message>
        <source>Rolled back from %1 to %2</source>
        <translation>已从 %1 回滚到 %2</translation>
    </message>
    <message>
        <source>Rolled back: the robot reports %1 (%2).</source>
        <translation>已回滚：机器人报告 %1（%2）。</translation>
    </message>
    <message>
        <source>Rolling %1 out, to %2 first</source>
        <translation>正在推广 %1，先到 %2</translation>
    </message>
    <message>
        <source>Route error</source>
        <translation>路线误差</translation>
    </message>
    <message>
        <source>Run</source>
        <translation>运行</translation>
    </message>
    <message>
        <source>Run it again, and replay it</source>
        <translation>重新运行并回放</translation>
    </message>
    <message>
        <source>Run the selected version in shadow first. It drives only when you say so. Engineers only.</source>
        <translation>先让所选版本影子运行。只有经你同意它才会驱动。仅限工程师。</translation>
    </message>
    <message>
        <source>Run, or hand back</source>
        <translation>运行或交还</translation>
    </message>
    <message>
        <source>Running the trial</source>
        <translation>正在运行试验</translation>
    </message>
    <message>
        <source>Running the twin over the log…</source>
        <translation>正在对日志运行孪生体…</translation>
    </message>
    <message>
        <source>STALE %1 s</source>
        <translation>已过期 %1 秒</translation>
    </message>
    <message>
        <source>STALE: this is %1 s old</source>
        <translation>已过期：这是 %1 秒前的画面</translation>
    </message>
    <message>
        <source>STOP  F12</source>
        <translation>停止  F12</translation>
    </message>
    <message>
        <source>STOP  F12
%1</source>
        <translation>停止  F12
%1</translation>
    </message>
    <message>
        <source>STOP ALL  F12</source>
        <translation>全部停止  F12</translation>
    </message>
    <message>
        <source>STOP UNCONFIRMED for %1 s. Use the robot&apos;s own stop.</source>
        <translation>停止已有 %1 秒未获确认。请使用机器人自身的停止。</translation>
    </message>
    <message>
        <source>STOPPED</source>
        <translation>已停止</translation>
    </message>
    <message>
        <source>Save an incident</source>
        <translation>保存事件</translation>
    </message>
    <message>
        <source>Save map and open</source>
        <translation>保存映射并打开</translation>
    </message>
    <message>
        <source>Save the board</source>
        <translation>保存标定板</translation>
    </message>
    <message>
        <source>Save these plots</source>
        <translation>保存这些曲线图</translation>
    </message>
    <message>
        <source>Save these plots under a name, or bring back others</source>
        <translation>命名保存这些曲线图，或调出其他布局</translation>
    </message>
    <message>
        <source>Save these plots…</source>
        <translation>保存这些曲线图…</translation>
    </message>
    <message>
        <source>Save this board as a PDF at true size</source>
        <translation>将此标定板按实际尺寸保存为 PDF</translation>
    </message>
    <message>
        <source>Saved %1. Print it at 100%.</source>
        <translation>已保存 %1。请按 100% 比例打印。</translation>
    </message>
    <message>
        <source>Saving the incident</source>
        <translation>正在保存事件</translation>
    </message>
    <message>
        <source>Say that you have seen this alarm (F2)</source>
        <translation>表示您已看到此报警 (F2)</translation>
    </message>
    <message>
        <source>Scenario</source>
        <translation>场景</translation>
    </message>
    <message>
        <source>Seconds</source>
        <translation>秒</translation>
    </message>
    <message>
        <source>See that nobody is hurt and nothing is broken, then set it on its feet.</source>
        <translation>确认无人受伤、无物损坏，然后将其扶起。</translation>
    </message>
    <message>
        <source>See that nobody is hurt, then take over and back out.</source>
        <translation>先确认无人受伤，再接管并退出。</translation>
    </message>
    <message>
        <source>Select a range, and export it. Or Shift-drag on the timeline.</source>
        <translation>选择区间并导出。也可在时间轴上按住 Shift 拖动。</translation>
    </message>
    <message>
        <source>Select a version to improve</source>
        <translation>请选择要改进的版本</translation>
    </message>
    <message>
        <source>Select signals in the list first</source>
        <translation>请先在列表中选择信号</translation>
    </message>
    <message>
        <source>Send it to no further cell</source>
        <translation>不再发送给后续单元</translation>
    </message>
    <message>
        <source>Sending %1</source>
        <translation>正在发送 %1</translation>
    </message>
    <message>
        <source>Sensing to decision</source>
        <translation>感知到决策</translation>
    </message>
    <message>
        <source>Sensor error</source>
        <translation>传感器误差</translation>
    </message>
    <message>
        <source>Shadow</source>
        <translation>影子运行</translation>
    </message>
    <message>
        <source>Share of the episodes rehearsed in the twin, from the same start, in which the policy succeeded.</source>
        <translation>在孪生体中从相同起点演练的回合里，策略成功的比例。</translation>
    </message>
    <message>
        <source>Share of this policy&apos;s recent uninterrupted episodes that succeeded, with its 95% Wilson interval.</source>
        <translation>此策略近期未被打断的回合中成功的比例，附 95% Wilson 区间。</translation>
    </message>
    <message>
        <source>Shelve</source>
        <translation>搁置</translation>
    </message>
    <message>
        <source>Shelved by %1: %2</source>
        <translation>已由 %1 搁置：%2</translation>
    </message>
    <message>
        <source>Shift</source>
        <translation>班次</translation>
    </message>
    <message>
        <source>Shift report</source>
        <translation>班次报告</translation>
    </message>
    <message>
        <source>Shift report: %1</source>
        <translation>班次报告：%1</translation>
    </message>
    <message>
        <source>Shift report…</source>
        <translation>班次报告…</translation>
    </message>
    <message>
        <source>Show</source>
        <translation>查看</translation>
    </message>
    <message>
        <source>Show all of it. Scroll on a plot to zoom.</source>
        <translation>显示全部。在曲线图上滚动可缩放。</translation>
    </message>
    <message>
        <source>Show angles in degrees or in radians (U)</source>
        <translation>以度或弧度显示角度 (U)</translation>
    </message>
    <message>
        <source>Show as %1</source>
        <translation>显示为 %1</translation>
    </message>
    <message>
        <source>Show its gate result</source>
        <translation>查看其门禁结果</translation>
    </message>
    <message>
        <source>Show this log alone</source>
        <translation>只显示此日志</translation>
    </message>
    <message>
        <source>Side</source>
        <translation>侧面</translation>
    </message>
    <message>
        <source>Sign in</source>
        <translation>签到</translation>
    </message>
    <message>
        <source>Sign in…</source>
        <translation>签到…</translation>
    </message>
    <message>
        <source>Signals</source>
        <translation>信号</translation>
    </message>
    <message>
        <source>Signed in</source>
        <translation>已签到</translation>
    </message>
    <message>
        <source>Signed in: %1</source>
        <translation>已签到：%1</translation>
    </message>
    <message>
        <source>Signing in</source>
        <translation>签到</translation>
    </message>
    <message>
        <source>Silence this alarm for %1 minutes. One of high priority cannot be shelved.</source>
        <translation>将此报警静音 %1 分钟。高优先级报警不能搁置。</translation>
    </message>
    <message>
        <source>Since %1 · takeovers: %2</source>
        <translation>自 %1 起 · 接管 %2 次</translation>
    </message>
    <message>
        <source>Slippery floor</source>
        <translation>地面湿滑</translation>
    </message>
    <message>
        <source>Slipping wheel</source>
        <translation>车轮打滑</translation>
    </message>
    <message>
        <source>Sloping floor</source>
        <translation>地面倾斜</translation>
    </message>
    <message>
        <source>Slow the policy down. Episodes at a lower speed do not count towards its record.</source>
        <translation>降低策略的速度。降速运行的回合不计入其成绩。</translation>
    </message>
    <message>
        <source>Slow the robot down, and check the floor for water, oil or dust.</source>
        <translation>让机器人减速，并检查地面是否有水、油或灰尘。</translation>
    </message>
    <message>
        <source>Solve</source>
        <translation>求解</translation>
    </message>
    <message>
        <source>Speed</source>
        <translation>速度</translation>
    </message>
    <message>
        <source>Speed %1</source>
        <translation>速度 %1</translation>
    </message>
    <message>
        <source>Speed in mm/s (%1)</source>
        <translation>速度，单位 mm/s (%1)</translation>
    </message>
    <message>
        <source>Speed set to %1%</source>
        <translation>速度设为 %1%</translation>
    </message>
    <message>
        <source>Stages met, of the trials that got to each: %1</source>
        <translation>各阶段在到达该阶段的试验中的通过率：%1</translation>
    </message>
    <message>
        <source>Start</source>
        <translation>开始</translation>
    </message>
    <message>
        <source>Start capturing</source>
        <translation>开始采集</translation>
    </message>
    <message>
        <source>Start in shadow</source>
        <translation>开始影子运行</translation>
    </message>
    <message>
        <source>Start page…</source>
        <translation>起始页…</translation>
    </message>
    <message>
        <source>Start the recording again. Control is not affected.</source>
        <translation>请重新开始记录。控制不受影响。</translation>
    </message>
    <message>
        <source>Starting…</source>
        <translation>正在启动…</translation>
    </message>
    <message>
        <source>State</source>
        <translation>状态</translation>
    </message>
    <message>
        <source>Step %1 mm, %2° [5]</source>
        <translation>步长 %1 mm，%2° [5]</translation>
    </message>
    <message>
        <source>Still active: %1</source>
        <translation>仍未消除：%1</translation>
    </message>
    <message>
        <source>Stop</source>
        <translation>停止</translation>
    </message>
    <message>
        <source>Stop after cycle</source>
        <translation>节拍结束后停止</translation>
    </message>
    <message>
        <source>Stop after the cycle</source>
        <translation>节拍结束后停止</translation>
    </message>
    <message>
        <source>Stop after the cycle cancelled</source>
        <translation>已取消节拍结束后停止</translation>
    </message>
    <message>
        <source>Stop confirmed by %1 of %2.</source>
        <translation>%2 台中有 %1 台确认停止。</translation>
    </message>
    <message>
        <source>Stop confirmed by %1 of %2. NOT STOPPED: %3. Use their own stop.</source>
        <translation>%2 台中有 %1 台确认停止。未停止：%3。请使用它们自身的停止。</translation>
    </message>
    <message>
        <source>Stop fitting. Nothing is changed.</source>
        <translation>停止拟合。不会有任何更改。</translation>
    </message>
    <message>
        <source>Stop still works. If it happens again, open the console anew.</source>
        <translation>停止仍然有效。如再次发生，请重新打开控制台。</translation>
    </message>
    <message>
        <source>Stop the robot and support the arm, then check that servo&apos;s power and temperature.</source>
        <translation>请停止机器人并托住机械臂，然后检查该伺服的供电和温度。</translation>
    </message>
    <message>
        <source>Stop the robot, and call an engineer.</source>
        <translation>请停止机器人，并联系工程师。</translation>
    </message>
    <message>
        <source>Stop the robot, and check that motor&apos;s temperature, power and gear.</source>
        <translation>停止机器人，并检查该电机的温度、供电和减速器。</translation>
    </message>
    <message>
        <source>Stop the robot, and free the joint. If nothing holds it, check its servo and cable.</source>
        <translation>请停止机器人并排除关节的阻碍。如无阻碍，请检查其伺服和线缆。</translation>
    </message>
    <message>
        <source>Stop the robot, and have the joint zeroed again.</source>
        <translation>请停止机器人，并重新校准该关节的零位。</translation>
    </message>
    <message>
        <source>Stop this. Nothing is changed.</source>
        <translation>停止此任务。不会有任何更改。</translation>
    </message>
    <message>
        <source>Stop, and take the stiffness out of the legs, so that the robot sinks</source>
        <translation>停止并卸去腿部刚度，使机器人下沉</translation>
    </message>
    <message>
        <source>Stopped at the verdict, so these were not run in full: %1</source>
        <translation>结论已定即停止，因此以下场景未完整运行：%1</translation>
    </message>
    <message>
        <source>Stops</source>
        <translation>停止次数</translation>
    </message>
    <message>
        <source>Stops here</source>
        <translation>停在此处</translation>
    </message>
    <message>
        <source>Strays</source>
        <translation>偏离</translation>
    </message>
    <message>
        <source>Success</source>
        <translation>成功</translation>
    </message>
    <message>
        <source>Success by policy</source>
        <translation>各策略的成功率</translation>
    </message>
    <message>
        <source>Success of %1 in the twin: %2</source>
        <translation>%1 在孪生中的成功率：%2</translation>
    </message>
    <message>
        <source>Success rate</source>
        <translation>成功率</translation>
    </message>
    <message>
        <source>Switch to the selected version when this episode ends. Engineers only.</source>
        <translation>本回合结束后切换到所选版本。仅限工程师。</translation>
    </message>
    <message>
        <source>Switched from %1 to %2</source>
        <translation>已从 %1 切换到 %2</translation>
    </message>
    <message>
        <source>TELEOP</source>
        <translation>遥操作</translation>
    </message>
    <message>
        <source>Tab, Space</source>
        <translation>Tab、空格</translation>
    </message>
    <message>
        <source>Take a version off every cell that runs it</source>
        <translation>从所有运行某版本的单元撤下该版本</translation>
    </message>
    <message>
        <source>Take a view each time the arm stops</source>
        <translation>机械臂每次停下时采集一个视图</translation>
    </message>
    <message>
        <source>Take control</source>
        <translation>强制接管</translation>
    </message>
    <message>
        <source>Take control from another console…</source>
        <translation>从其他控制台强制接管…</translation>
    </message>
    <message>
        <source>Take it away. If it is meant to stay, acknowledge this.</source>
        <translation>请将其移走。若要保留，请确认此报警。</translation>
    </message>
    <message>
        <source>Take over</source>
        <translation>接管</translation>
    </message>
    <message>
        <source>Take over to jog</source>
        <translation>接管后才能点动</translation>
    </message>
    <message>
        <source>Take the tour</source>
        <translation>开始教程</translation>
    </message>
    <message>
        <source>Takeovers</source>
        <translation>接管次数</translation>
    </message>
    <message>
        <source>Target</source>
        <translation>目标</translation>
    </message>
    <message>
        <source>Teleop</source>
        <translation>遥操作</translation>
    </message>
    <message>
        <source>Tell an engineer. The recordings have the entries as they were.</source>
        <translation>请告知工程师。记录文件中保留着原来的条目。</translation>
    </message>
    <message>
        <source>That is all. G switches the keys between base and arm, and F12 stops both.</source>
        <translation>教程到此结束。G 可在底盘与机械臂之间切换按键，F12 可使两者都停止。</translation>
    </message>
    <message>
        <source>That is all. Incidents has kept the evidence, F1 lists the keys, and Finish takes the weight off.</source>
        <translation>导览到此结束。“事件”页已保留证据，F1 列出所有按键，按“完成”会取下重物。</translation>
    </message>
    <message>
        <source>That is enough: press Solve</source>
        <translation>已经足够：请按“求解”</translation>
    </message>
    <message>
        <source>That shift: %1</source>
        <translation>上一班：%1</translation>
    </message>
    <message>
        <source>That size is used: %1.</source>
        <translation>已采用该尺寸：%1。</translation>
    </message>
    <message>
        <source>That version has not been through the gate.</source>
        <translation>该版本未做过门禁测试。</translation>
    </message>
    <message>
        <source>The %1 layer moved first</source>
        <translation>%1层最先变化</translation>
    </message>
    <message>
        <source>The Episodes tab names the stage that failed, and Fidelity has each stage&apos;s success rate.</source>
        <translation>“回合”选项卡会指出失败的阶段，“保真度”中有各阶段的成功率。</translation>
    </message>
    <message>
        <source>The address that twindeck agent printed</source>
        <translation>twindeck agent 打印出的地址</translation>
    </message>
    <message>
        <source>The address was not remembered</source>
        <translation>地址未保存</translation>
    </message>
    <message>
        <source>The addresses of the other cells, in their order. %1 drives on each in turn, on probation.</source>
        <translation>其他单元的地址，按先后顺序填写。%1 将依次在每个单元上驱动并试用。</translation>
    </message>
    <message>
        <source>The alarm names the cause and its size. Press Acknowledge, or F2.</source>
        <translation>报警指出了原因和大小。请按“确认”或 F2。</translation>
    </message>
    <message>
        <source>The angle between the orientations of the robot&apos;s base and the twin&apos;s.</source>
        <translation>机器人基座与孪生体基座的姿态夹角。</translation>
    </message>
    <message>
        <source>The arm follows its commands %1 ms late</source>
        <translation>机械臂跟随指令滞后 %1 ms</translation>
    </message>
    <message>
        <source>The arm is fitted only while the wheels stand.</source>
        <translation>仅用车轮静止时的数据拟合机械臂。</translation>
    </message>
    <message>
        <source>The budget was not changed</source>
        <translation>配额未更改</translation>
    </message>
    <message>
        <source>The camera has sent nothing for %1 s</source>
        <translation>相机已有 %1 秒没有数据</translation>
    </message>
    <message>
        <source>The camera&apos;s picture, with the board&apos;s corners</source>
        <translation>相机图像及标定板角点</translation>
    </message>
    <message>
        <source>The cameras showed the cell as it looked when %1 was adapted</source>
        <translation>相机显示的是适配 %1 时单元的外观</translation>
    </message>
    <message>
        <source>The cause is unknown. Watch the robot, and stop it if it looks wrong.</source>
        <translation>原因不明。请留意机器人，如有异常立即停止。</translation>
    </message>
    <message>
        <source>The cell&apos;s monitor does not answer at %1, so its alarms are unknown.</source>
        <translation>单元的监控进程在 %1 没有应答，报警情况未知。</translation>
    </message>
    <message>
        <source>The controls now move %1.</source>
        <translation>现在操控的是 %1。</translation>
    </message>
    <message>
        <source>The efforts in %1 may not be the torques that the model needs. What are they?</source>
        <translation>%1 中的力矩可能不是模型所需的力矩。它们是什么？</translation>
    </message>
    <message>
        <source>The encoder of %1 is off by %2</source>
        <translation>%1 的编码器偏差 %2</translation>
    </message>
    <message>
        <source>The export waits for signals that are still being worked out…</source>
        <translation>导出正在等待仍在计算的信号…</translation>
    </message>
    <message>
        <source>The fit leaves out the motion in which the robot touches something.</source>
        <translation>拟合不包含机器人与物体接触期间的运动。</translation>
    </message>
    <message>
        <source>The fit of the base is not used, so only changes during a run are diagnosed.</source>
        <translation>未采用基座的拟合结果，因此只诊断运行中出现的变化。</translation>
    </message>
    <message>
        <source>The fit to the efforts is not used: it lost to the model as given on held-out data.</source>
        <translation>未采用力矩拟合：它在留出数据上不如原始模型。</translation>
    </message>
    <message>
        <source>The fit to the efforts is not used: it lost to their mean on held-out data.</source>
        <translation>未采用力矩拟合：它在留出数据上不如力矩均值。</translation>
    </message>
    <message>
        <source>The floor is slippery, with a friction of about %1</source>
        <translation>地面湿滑，摩擦系数约为 %1</translation>
    </message>
    <message>
        <source>The force on the tool, or on a base that moves, that would explain the unexplained torques.</source>
        <translation>能够解释未解释力矩的、作用于工具或移动基座上的力。</translation>
    </message>
    <message>
        <source>The incident waits for the disk.</source>
        <translation>事件正在等待磁盘。</translation>
    </message>
    <message>
        <source>The joints&apos; angles are taken as degrees.</source>
        <translation>关节角按度读取。</translation>
    </message>
    <message>
        <source>The largest difference between a joint of the robot and the same joint of the twin.</source>
        <translation>机器人与孪生体同一关节之间的最大差值。</translation>
    </message>
    <message>
        <source>The largest joint torque that the twin&apos;s dynamics cannot explain.</source>
        <translation>孪生体动力学无法解释的最大关节力矩。</translation>
    </message>
    <message>
        <source>The last handover</source>
        <translation>最近一次交班</translation>
    </message>
    <message>
        <source>The last hour</source>
        <translation>最近一小时</translation>
    </message>
    <message>
        <source>The last shift</source>
        <translation>上一班</translation>
    </message>
    <message>
        <source>The layout was not remembered</source>
        <translation>布局未保存</translation>
    </message>
    <message>
        <source>The layout “%1” is saved.</source>
        <translation>布局“%1”已保存。</translation>
    </message>
    <message>
        <source>The learned surface is dropped, since the joints&apos; zeros have changed. Fit again.</source>
        <translation>关节零位已改变，因此舍弃了学习到的表面。请重新拟合。</translation>
    </message>
    <message>
        <source>The light at camera %1 has changed its colour by %2</source>
        <translation>相机 %1 处的光照颜色变化了 %2</translation>
    </message>
    <message>
        <source>The light at camera %1 has slowly become %2 brighter</source>
        <translation>相机 %1 处的光照逐渐变亮了 %2</translation>
    </message>
    <message>
        <source>The light at camera %1 has slowly become %2 dimmer</source>
        <translation>相机 %1 处的光照逐渐变暗了 %2</translation>
    </message>
    <message>
        <source>The light at camera %1 is %2 brighter</source>
        <translation>相机 %1 处的光照变亮了 %2</translation>
    </message>
    <message>
        <source>The light at camera %1 is %2 cooler</source>
        <translation>相机 %1 处的光照偏冷 %2</translation>
    </message>
    <message>
        <source>The light at camera %1 is %2 dimmer</source>
        <translation>相机 %1 处的光照变暗了 %2</translation>
    </message>
    <message>
        <source>The light at camera %1 is %2 warmer</source>
        <translation>相机 %1 处的光照偏暖 %2</translation>
    </message>
    <message>
        <source>The light falls differently on %1 of what camera %2 sees</source>
        <translation>相机 %2 的画面中有 %1 的受光发生了变化</translation>
    </message>
    <message>
        <source>The line is the 95% interval. Episodes that were interrupted are not counted.</source>
        <translation>横线为 95% 区间。被打断的回合不计入。</translation>
    </message>
    <message>
        <source>The log is poorly excited: %1 did not move far enough both ways.</source>
        <translation>日志激励不足：%1 在两个方向上的运动幅度不够。</translation>
    </message>
    <message>
        <source>The logbook was damaged, and is kept as %1</source>
        <translation>值班日志已损坏，已另存为 %1</translation>
    </message>
    <message>
        <source>The map %1 was made for a table with the same columns.</source>
        <translation>映射 %1 是为具有相同列的表格创建的。</translation>
    </message>
    <message>
        <source>The map is kept, and works with --map too</source>
        <translation>映射会被保留，也可用于 --map</translation>
    </message>
    <message>
        <source>The map is saved as %1</source>
        <translation>映射已保存为 %1</translation>
    </message>
    <message>
        <source>The map was not saved</source>
        <translation>映射未保存</translation>
    </message>
    <message>
        <source>The motor of %1 gives only %2 of its torque</source>
        <translation>%1 的电机仅输出 %2 的力矩</translation>
    </message>
    <message>
        <source>The new look waits for the running job: choose it again afterwards.</source>
        <translation>有任务正在运行：请在任务结束后重新选择外观。</translation>
    </message>
    <message>
        <source>The new policy %1 moves differently here than in the twin</source>
        <translation>新策略 %1 在现场的动作与孪生体中不同</translation>
    </message>
    <message>
        <source>The part is seen %1 mm from where it lay untouched</source>
        <translation>未被触碰的工件，识别位置却偏移了 %1 mm</translation>
    </message>
    <message>
        <source>The picture of camera %1 has been frozen for %2 s</source>
        <translation>相机 %1 的画面已冻结 %2 秒</translation>
    </message>
    <message>
        <source>The picture of camera %1 is blurred by %2 pixels</source>
        <translation>相机 %1 的画面模糊了 %2 像素</translation>
    </message>
    <message>
        <source>The policy acts differently here than in the twin</source>
        <translation>策略在这里的动作与在孪生体中不同</translation>
    </message>
    <message>
        <source>The policy cannot be started until the high alarm is acknowledged (F2).</source>
        <translation>确认高优先级报警（F2）之后才能启动策略。</translation>
    </message>
    <message>
        <source>The position of %1 jumps and comes back</source>
        <translation>%1 的位置跳变后又恢复</translation>
    </message>
    <message>
        <source>The position of %1 stands still while its speed says that it moves</source>
        <translation>%1 的位置不变，而速度显示它在运动</translation>
    </message>
    <message>
        <source>The positions in %1 are taken as millimetres.</source>
        <translation>%1 中的位置按毫米读取。</translation>
    </message>
    <message>
        <source>The quaternions are read with w first: only so do they fit.</source>
        <translation>四元数按 w 在前读取：只有这样才吻合。</translation>
    </message>
    <message>
        <source>The recent list was not saved</source>
        <translation>最近列表未保存</translation>
    </message>
    <message>
        <source>The recording cannot be had: %1.</source>
        <translation>无法取得记录：%1。</translation>
    </message>
    <message>
        <source>The release of %1 failed</source>
        <translation>%1 的发布失败</translation>
    </message>
    <message>
        <source>The release of %1 was withdrawn</source>
        <translation>%1 的发布已撤回</translation>
    </message>
    <message>
        <source>The residual adds learned friction to %1.</source>
        <translation>残差模型为 %1 加入了学习到的摩擦。</translation>
    </message>
    <message>
        <source>The residual has a level surface under %1, at a height of %2 mm.</source>
        <translation>残差模型在 %1 下方有一个水平表面，高度为 %2 mm。</translation>
    </message>
    <message>
        <source>The result was not kept</source>
        <translation>结果未保存</translation>
    </message>
    <message>
        <source>The reward term %1 has drifted to %2 a step (twin %3)</source>
        <translation>奖励项 %1 已漂移至每步 %2（孪生体 %3）</translation>
    </message>
    <message>
        <source>The robot answers, but its monitor does not.</source>
        <translation>机器人有应答，但其监控进程没有。</translation>
    </message>
    <message>
        <source>The robot answers, but its monitor gets no data from it.</source>
        <translation>机器人有应答，但其监控进程收不到它的数据。</translation>
    </message>
    <message>
        <source>The robot answers, but its monitor is behind.</source>
        <translation>机器人有应答，但其监控进程滞后了。</translation>
    </message>
    <message>
        <source>The robot approaches, docks and picks. The banner names the stage that it is in.</source>
        <translation>机器人依次接近、对接并抓取。横幅会显示当前所处的阶段。</translation>
    </message>
    <message>
        <source>The robot ended %1 of %2 trials, as in the first: %3</source>
        <translation>机器人中止了 %2 次试验中的 %1 次，第一次的原因：%3</translation>
    </message>
    <message>
        <source>The robot fell</source>
        <translation>机器人跌倒</translation>
    </message>
    <message>
        <source>The robot fell after %1</source>
        <translation>机器人在%1之后跌倒</translation>
    </message>
    <message>
        <source>The robot follows its commands %1 ms late</source>
        <translation>机器人跟随指令滞后 %1 ms</translation>
    </message>
    <message>
        <source>The robot has sent no record</source>
        <translation>机器人没有发来操作记录</translation>
    </message>
    <message>
        <source>The robot moves differently from its twin</source>
        <translation>机器人的运动与孪生体不一致</translation>
    </message>
    <message>
        <source>The robot stands still, so the model stays as given and only limits are learned.</source>
        <translation>机器人静止不动，因此模型保持原样，只学习限值。</translation>
    </message>
    <message>
        <source>The robot stops balancing and sinks to the floor. Is everybody clear of it?</source>
        <translation>机器人将停止平衡并沉到地面。所有人都已远离了吗？</translation>
    </message>
    <message>
        <source>The robot stops short of it. Back away with S, then press Ctrl+R to hand back.</source>
        <translation>机器人会在禁入区前停下。按住 S 后退，然后按 Ctrl+R 交还。</translation>
    </message>
    <message>
        <source>The robot stops walking, and a policy goes on balancing it. This is not an emergency stop.</source>
        <translation>机器人停止行走，由策略继续保持平衡。这不是急停。</translation>
    </message>
    <message>
        <source>The robot will hold when this cycle ends.</source>
        <translation>本节拍结束后机器人将保持不动。</translation>
    </message>
    <message>
        <source>The robot&apos;s address</source>
        <translation>机器人地址</translation>
    </message>
    <message>
        <source>The robot&apos;s audit log was cut or rewritten: it no longer has entry %1</source>
        <translation>机器人的操作记录被截断或改写：第 %1 条已不存在</translation>
    </message>
    <message>
        <source>The robot&apos;s motion is not calibrated: fit to a log for that</source>
        <translation>机器人的运动尚未标定：请用日志拟合</translation>
    </message>
    <message>
        <source>The robot&apos;s own frames</source>
        <translation>机器人自身的坐标系</translation>
    </message>
    <message>
        <source>The rotations are read inverted: only so do they fit.</source>
        <translation>旋转按其逆读取：只有这样才吻合。</translation>
    </message>
    <message>
        <source>The scenario “%1” is now part of every gate.</source>
        <translation>场景“%1”现已纳入每次门禁测试。</translation>
    </message>
    <message>
        <source>The servo fit is not used: it lost to the command itself on held-out data.</source>
        <translation>未采用伺服拟合：它在留出数据上不如指令本身。</translation>
    </message>
    <message>
        <source>The servo fit is not used: it lost to the model as given on held-out data.</source>
        <translation>未采用伺服拟合：它在留出数据上不如原始模型。</translation>
    </message>
    <message>
        <source>The solid arm is the robot. The blue ghost is its twin. While they agree, all is calm.</source>
        <translation>实体机械臂是机器人，蓝色虚影是它的孪生体。两者一致时，一切平静。</translation>
    </message>
    <message>
        <source>The twin is not calibrated, so this says little about the robot</source>
        <translation>孪生体未标定，因此该结果对机器人的参考价值有限</translation>
    </message>
    <message>
        <source>The twin is not this far yet</source>
        <translation>孪生体尚未算到这里</translation>
    </message>
    <message>
        <source>The twin lacks a factor that made the robot fail.</source>
        <translation>孪生体缺少导致机器人失败的某个因素。</translation>
    </message>
    <message>
        <source>The unit was not remembered</source>
        <translation>未能记住单位</translation>
    </message>
    <message>
        <source>The view of camera %1 is %2 blocked</source>
        <translation>相机 %1 的视野被遮挡了 %2</translation>
    </message>
    <message>
        <source>The views agree with the zeros in use: %1.</source>
        <translation>视图与当前使用的零位一致：%1。</translation>
    </message>
    <message>
        <source>The wheel grips again. Press Acknowledge, or F2, for each alarm.</source>
        <translation>车轮已恢复抓地力。对每条报警按“确认”或 F2。</translation>
    </message>
    <message>
        <source>The wheels and the base are not fitted: that needs a log in which it drives.</source>
        <translation>未拟合车轮和基座：这需要行驶中的日志。</translation>
    </message>
    <message>
        <source>There is no camera here</source>
        <translation>这里没有相机</translation>
    </message>
    <message>
        <source>There is no data yet.</source>
        <translation>还没有数据。</translation>
    </message>
    <message>
        <source>There is no earlier failure so far.</source>
        <translation>目前之前没有失败。</translation>
    </message>
    <message>
        <source>There is no earlier failure.</source>
        <translation>之前没有失败。</translation>
    </message>
    <message>
        <source>There is no episode of this log to mark here.</source>
        <translation>此处没有可标记的本日志回合。</translation>
    </message>
    <message>
        <source>There is no later failure so far.</source>
        <translation>目前之后没有失败。</translation>
    </message>
    <message>
        <source>There is no later failure.</source>
        <translation>之后没有失败。</translation>
    </message>
    <message>
        <source>There is no recent list</source>
        <translation>没有最近列表</translation>
    </message>
    <message>
        <source>These cameras were located with other zeros, so calibrate them again: %1.</source>
        <translation>以下相机是用其他零位标定的，请重新标定：%1。</translation>
    </message>
    <message>
        <source>These zeros cannot be told from the camera&apos;s or the target&apos;s pose, and stay: %1.</source>
        <translation>以下零位无法与相机或目标的位姿区分，保持不变：%1。</translation>
    </message>
    <message>
        <source>These zeros need views in which the joints move more, and stay: %1.</source>
        <translation>以下零位需要关节运动幅度更大的视图，保持不变：%1。</translation>
    </message>
    <message>
        <source>This console runs a twin of its own, so its alarms and notes are not the cell&apos;s.</source>
        <translation>此控制台运行自己的孪生体，因此其报警和备注不是单元的。</translation>
    </message>
    <message>
        <source>This data does not say which robot it is from.</source>
        <translation>此数据未说明来自哪台机器人。</translation>
    </message>
    <message>
        <source>This has a physical alarm, which a fit would learn as normal. Choose healthy logs instead.</source>
        <translation>其中有物理报警，拟合会把它当作正常。请改选正常的日志。</translation>
    </message>
    <message>
        <source>This log has no joints.</source>
        <translation>此日志没有关节数据。</translation>
    </message>
    <message>
        <source>This log has none of the signals of “%1”.</source>
        <translation>此日志没有“%1”中的任何信号。</translation>
    </message>
    <message>
        <source>This log needs a map of its columns or units: File &gt; Map this table&apos;s columns.</source>
        <translation>此日志需要列或单位的映射：文件 &gt; 映射此表格的列。</translation>
    </message>
    <message>
        <source>This moment is not in the cell&apos;s recordings.</source>
        <translation>单元的记录中没有此时刻。</translation>
    </message>
    <message>
        <source>This robot has no monitor, so its alarms are unknown. Run: twindeck monitor %1</source>
        <translation>此机器人没有监控进程，报警情况未知。请运行：twindeck monitor %1</translation>
    </message>
    <message>
        <source>This robot names no policies</source>
        <translation>此机器人没有列出策略</translation>
    </message>
    <message>
        <source>This robot&apos;s agent is too old to jog in steps.</source>
        <translation>此机器人的代理版本过旧，不支持步进点动。</translation>
    </message>
    <message>
        <source>This shift</source>
        <translation>本班</translation>
    </message>
    <message>
        <source>Thousands: 1,250 is 1250</source>
        <translation>千位分隔符：1,250 即 1250</translation>
    </message>
    <message>
        <source>Tighten its mount, and calibrate it again in the Calibration tab.</source>
        <translation>请拧紧其支架，并在“标定”页重新标定。</translation>
    </message>
    <message>
        <source>Tilt error</source>
        <translation>倾角误差</translation>
    </message>
    <message>
        <source>Time</source>
        <translation>时间</translation>
    </message>
    <message>
        <source>Time between failures</source>
        <translation>失败间隔</translation>
    </message>
    <message>
        <source>Time column</source>
        <translation>时间列</translation>
    </message>
    <message>
        <source>Time filter</source>
        <translation>时间筛选</translation>
    </message>
    <message>
        <source>Timeline</source>
        <translation>时间轴</translation>
    </message>
    <message>
        <source>Times</source>
        <translation>次数</translation>
    </message>
    <message>
        <source>Timing misses</source>
        <translation>时序超时</translation>
    </message>
    <message>
        <source>Told to go %1 m/s forward and %2 m/s left, and to turn %3 °/s</source>
        <translation>指令：向前 %1 m/s，向左 %2 m/s，转向 %3 °/s</translation>
    </message>
    <message>
        <source>Took</source>
        <translation>用时</translation>
    </message>
    <message>
        <source>Tool</source>
        <translation>工具</translation>
    </message>
    <message>
        <source>Tool at x %1  y %2  z %3 mm</source>
        <translation>工具位置 x %1  y %2  z %3 mm</translation>
    </message>
    <message>
        <source>Tool error</source>
        <translation>工具误差</translation>
    </message>
    <message>
        <source>Tool position unknown</source>
        <translation>工具位置未知</translation>
    </message>
    <message>
        <source>Top</source>
        <translation>俯视</translation>
    </message>
    <message>
        <source>Top causes</source>
        <translation>主要原因</translation>
    </message>
    <message>
        <source>Torque RMSE beyond the ground&apos;s forces</source>
        <translation>扣除地面作用力后的力矩均方根误差</translation>
    </message>
    <message>
        <source>Torque RMSE while moving</source>
        <translation>运动时的力矩均方根误差</translation>
    </message>
    <message>
        <source>Torque RMSE with learned friction</source>
        <translation>计入学习摩擦后的力矩均方根误差</translation>
    </message>
    <message>
        <source>Torque residual</source>
        <translation>力矩残差</translation>
    </message>
    <message>
        <source>Torques with the opposite sign</source>
        <translation>力矩，符号相反</translation>
    </message>
    <message>
        <source>Torques, as they are</source>
        <translation>力矩，保持原样</translation>
    </message>
    <message>
        <source>Touches are detected only while the arm stands still. Payload and friction are not watched.</source>
        <translation>只有机械臂静止时才能检测到触碰。不监视负载和摩擦。</translation>
    </message>
    <message>
        <source>Train a new version from it</source>
        <translation>由它训练新版本</translation>
    </message>
    <message>
        <source>Train on it</source>
        <translation>用它训练</translation>
    </message>
    <message>
        <source>Training</source>
        <translation>正在训练</translation>
    </message>
    <message>
        <source>Trial %1: %2</source>
        <translation>试验 %1：%2</translation>
    </message>
    <message>
        <source>Try it</source>
        <translation>试一试</translation>
    </message>
    <message>
        <source>Try it again in the twin, with its cause</source>
        <translation>在孪生体中带着其原因再试一次</translation>
    </message>
    <message>
        <source>Try the selected version against the active one, in the twin</source>
        <translation>在孪生体中将所选版本与当前版本对比</translation>
    </message>
    <message>
        <source>Trying %1</source>
        <translation>正在尝试 %1</translation>
    </message>
    <message>
        <source>Turn left</source>
        <translation>左转</translation>
    </message>
    <message>
        <source>Turn right</source>
        <translation>右转</translation>
    </message>
    <message>
        <source>Turn the tool by about 20° each way about %1 and %2</source>
        <translation>将工具绕 %1 轴和 %2 轴正反各转约 20°</translation>
    </message>
    <message>
        <source>Turn the tool by about 20° each way, about x, y and z</source>
        <translation>将工具绕 x、y、z 轴正反各转约 20°</translation>
    </message>
    <message>
        <source>Twin</source>
        <translation>孪生体</translation>
    </message>
    <message>
        <source>Unexpected error (%1). Stop still works. The details are in %2</source>
        <translation>意外错误（%1）。停止仍然有效。详情见 %2</translation>
    </message>
    <message>
        <source>Unit</source>
        <translation>单位</translation>
    </message>
    <message>
        <source>Unit of %1</source>
        <translation>%1的单位</translation>
    </message>
    <message>
        <source>Units</source>
        <translation>单位</translation>
    </message>
    <message>
        <source>Unlike the twin</source>
        <translation>与孪生体的差异</translation>
    </message>
    <message>
        <source>Unmark</source>
        <translation>取消标记</translation>
    </message>
    <message>
        <source>Unshelve</source>
        <translation>取消搁置</translation>
    </message>
    <message>
        <source>Up</source>
        <translation>上</translation>
    </message>
    <message>
        <source>Upload</source>
        <translation>上传</translation>
    </message>
    <message>
        <source>Use</source>
        <translation>使用</translation>
    </message>
    <message>
        <source>Use a saved map</source>
        <translation>使用已保存的映射</translation>
    </message>
    <message>
        <source>Use a saved map…</source>
        <translation>使用已保存的映射…</translation>
    </message>
    <message>
        <source>Use this calibration. A robot must be held or stopped. Engineers only.</source>
        <translation>使用此标定。机器人须处于保持或停止状态。仅限工程师。</translation>
    </message>
    <message>
        <source>Use this map</source>
        <translation>使用此映射</translation>
    </message>
    <message>
        <source>Value</source>
        <translation>数值</translation>
    </message>
    <message>
        <source>Version</source>
        <translation>版本</translation>
    </message>
    <message>
        <source>View</source>
        <translation>视角</translation>
    </message>
    <message>
        <source>View blocked</source>
        <translation>视野被遮挡</translation>
    </message>
    <message>
        <source>Views: %1</source>
        <translation>视图：%1</translation>
    </message>
    <message>
        <source>WATCHING</source>
        <translation>监看中</translation>
    </message>
    <message>
        <source>Waiting for the robot…
%1</source>
        <translation>正在等待机器人…
%1</translation>
    </message>
    <message>
        <source>Warning: %1</source>
        <translation>警告：%1</translation>
    </message>
    <message>
        <source>Watch a robot</source>
        <translation>监看机器人</translation>
    </message>
    <message>
        <source>Watch its episodes, and roll back if they fail.</source>
        <translation>请观察其回合，若失败则回滚。</translation>
    </message>
    <message>
        <source>Watch only: use the robot&apos;s own stop</source>
        <translation>仅监看：请使用机器人自身的停止</translation>
    </message>
    <message>
        <source>Watched: %1</source>
        <translation>已监视：%1</translation>
    </message>
    <message>
        <source>Weak motor</source>
        <translation>电机出力不足</translation>
    </message>
    <message>
        <source>What</source>
        <translation>项目</translation>
    </message>
    <message>
        <source>What each reward term paid a step, in the last episodes that the twin ran too</source>
        <translation>在孪生体也运行过的最近几个回合中，各奖励项每步的数值</translation>
    </message>
    <message>
        <source>What happened</source>
        <translation>经过</translation>
    </message>
    <message>
        <source>What if: %1</source>
        <translation>换用其他版本：%1</translation>
    </message>
    <message>
        <source>What is open</source>
        <translation>未结事项</translation>
    </message>
    <message>
        <source>What it does</source>
        <translation>作用</translation>
    </message>
    <message>
        <source>What it has learnt is kept</source>
        <translation>已学到的内容会保留</translation>
    </message>
    <message>
        <source>What should the policy do?</source>
        <translation>策略应当做什么？</translation>
    </message>
    <message>
        <source>What the camera is fixed to</source>
        <translation>相机固定在何处</translation>
    </message>
    <message>
        <source>What would it have done?</source>
        <translation>它会怎么做？</translation>
    </message>
    <message>
        <source>What you do is recorded under this name. Click to sign in (F4).</source>
        <translation>您的操作都记在此姓名下。点击签到（F4）。</translation>
    </message>
    <message>
        <source>Where it differed</source>
        <translation>不同之处</translation>
    </message>
    <message>
        <source>Who</source>
        <translation>操作者</translation>
    </message>
    <message>
        <source>Whole log</source>
        <translation>整份日志</translation>
    </message>
    <message>
        <source>Whole shift</source>
        <translation>整个班次</translation>
    </message>
    <message>
        <source>Why</source>
        <translation>原因</translation>
    </message>
    <message>
        <source>Why are you taking control? This goes in the robot&apos;s record.</source>
        <translation>为何强制接管？原因会写入机器人的操作记录。</translation>
    </message>
    <message>
        <source>Withdraw</source>
        <translation>撤回</translation>
    </message>
    <message>
        <source>Without a model of the robot, no joint is known to be an angle.</source>
        <translation>没有机器人模型，无法确定哪些关节是角度。</translation>
    </message>
    <message>
        <source>Without both efforts and commands, trunk mass rests on the servos as given.</source>
        <translation>若不同时具备力矩和指令，躯干质量取决于原始的伺服参数。</translation>
    </message>
    <message>
        <source>Workspace</source>
        <translation>工作空间</translation>
    </message>
    <message>
        <source>Worst moment</source>
        <translation>最差时刻</translation>
    </message>
    <message>
        <source>Worst scenario: %1, %2</source>
        <translation>最差场景：%1，%2</translation>
    </message>
    <message>
        <source>Write it as one MCAP file, which opens on any computer</source>
        <translation>写成一个可在任何计算机上打开的 MCAP 文件</translation>
    </message>
    <message>
        <source>Write the last shift up as one page</source>
        <translation>把上一班写成一页报告</translation>
    </message>
    <message>
        <source>Write the plotted signals, or the range, to a file</source>
        <translation>将已绘制的信号或所选区间写入文件</translation>
    </message>
    <message>
        <source>Write this shift up as one page</source>
        <translation>把本班写成一页报告</translation>
    </message>
    <message>
        <source>Writing the report</source>
        <translation>正在生成报告</translation>
    </message>
    <message>
        <source>Wrote %1</source>
        <translation>已写入 %1</translation>
    </message>
    <message>
        <source>XY plot (of two)</source>
        <translation>XY 图（需两个信号）</translation>
    </message>
    <message>
        <source>XY plot: %1 against %2</source>
        <translation>XY 图：%1 对 %2</translation>
    </message>
    <message>
        <source>Your name</source>
        <translation>您的姓名</translation>
    </message>
    <message>
        <source>Zero of %1</source>
        <translation>%1 的零位</translation>
    </message>
    <message>
        <source>Zoom the plots to the range</source>
        <translation>将曲线图缩放到区间</translation>
    </message>
    <message>
        <source>a %1 jog needs %2 speeds</source>
        <translation>%1 点动需要 %2 个速度</translation>
    </message>
    <message>
        <source>a base is steered by its velocity, and not by joints or tools</source>
        <translation>底盘通过速度操控，而不是通过关节或工具</translation>
    </message>
    <message>
        <source>a base that is fixed</source>
        <translation>固定的基座</translation>
    </message>
    <message>
        <source>a blocked joint</source>
        <translation>关节受阻</translation>
    </message>
    <message>
        <source>a blocked view</source>
        <translation>视野遮挡</translation>
    </message>
    <message>
        <source>a blurred picture</source>
        <translation>画面模糊</translation>
    </message>
    <message>
        <source>a board has %1 to %2 inner corners each way</source>
        <translation>标定板每个方向应有 %1 到 %2 个内角点</translation>
    </message>
    <message>
        <source>a board&apos;s squares cannot be %1 m wide: give their side in metres</source>
        <translation>标定板的方格不可能宽 %1 m：请以米为单位给出边长</translation>
    </message>
    <message>
        <source>a calibration</source>
        <translation>标定</translation>
    </message>
    <message>
        <source>a calibration and motion</source>
        <translation>标定和运动</translation>
    </message>
    <message>
        <source>a calibration in motion</source>
        <translation>运动中的标定</translation>
    </message>
    <message>
        <source>a camera that has moved</source>
        <translation>相机移位</translation>
    </message>
    <message>
        <source>a change of light</source>
        <translation>光照变化</translation>
    </message>
    <message>
        <source>a command moved the arm while it must not</source>
        <translation>某条指令在禁止运动时移动了机械臂</translation>
    </message>
    <message>
        <source>a command passed a joint limit</source>
        <translation>某条指令超出关节限位</translation>
    </message>
    <message>
        <source>a command passed the acceleration limit</source>
        <translation>某条指令超出加速度限值</translation>
    </message>
    <message>
        <source>a command was too far from the last one</source>
        <translation>某条指令与上一条相差过大</translation>
    </message>
    <message>
        <source>a drift in the reward</source>
        <translation>奖励发生漂移</translation>
    </message>
    <message>
        <source>a failure</source>
        <translation>一次失败</translation>
    </message>
    <message>
        <source>a fall</source>
        <translation>跌倒</translation>
    </message>
    <message>
        <source>a fault of the policy</source>
        <translation>策略故障</translation>
    </message>
    <message>
        <source>a finished episode</source>
        <translation>一个已结束的回合</translation>
    </message>
    <message>
        <source>a force sensor and joint torques</source>
        <translation>力传感器和关节力矩</translation>
    </message>
    <message>
        <source>a frozen picture</source>
        <translation>画面冻结</translation>
    </message>
    <message>
        <source>a handover needs the name of whoever takes the cell</source>
        <translation>交班需要接班人的姓名</translation>
    </message>
    <message>
        <source>a high alarm must be acknowledged first (%1: %2)</source>
        <translation>必须先确认高优先级报警（%1：%2）</translation>
    </message>
    <message>
        <source>a joint sensor gives no reading</source>
        <translation>某个关节传感器没有读数</translation>
    </message>
    <message>
        <source>a large policy is still being loaded</source>
        <translation>一个较大的策略仍在加载</translation>
    </message>
    <message>
        <source>a load</source>
        <translation>负载</translation>
    </message>
    <message>
        <source>a load of about %1 kg, or a downward push of %2 N</source>
        <translation>约 %1 kg 的负载，或 %2 N 的下压力</translation>
    </message>
    <message>
        <source>a log is being played</source>
        <translation>正在播放日志</translation>
    </message>
    <message>
        <source>a longer episode</source>
        <translation>更长的回合</translation>
    </message>
    <message>
        <source>a measured pose of the base</source>
        <translation>实测的基座位姿</translation>
    </message>
    <message>
        <source>a missed grasp</source>
        <translation>抓取落空</translation>
    </message>
    <message>
        <source>a model of the robot</source>
        <translation>机器人模型</translation>
    </message>
    <message>
        <source>a model whose base moves</source>
        <translation>基座可移动的模型</translation>
    </message>
    <message>
        <source>a new calibration</source>
        <translation>重新标定</translation>
    </message>
    <message>
        <source>a piece is missing, or another console has begun to send a policy</source>
        <translation>缺少一个分片，或另一个控制台已开始发送策略</translation>
    </message>
    <message>
        <source>a policy that gives a spread</source>
        <translation>能给出动作分布的策略</translation>
    </message>
    <message>
        <source>a policy that the twin can run</source>
        <translation>孪生体能运行的策略</translation>
    </message>
    <message>
        <source>a push</source>
        <translation>推挤</translation>
    </message>
    <message>
        <source>a sensor fault</source>
        <translation>传感器故障</translation>
    </message>
    <message>
        <source>a slack joint</source>
        <translation>关节失力</translation>
    </message>
    <message>
        <source>a slippery floor</source>
        <translation>地面湿滑</translation>
    </message>
    <message>
        <source>a slipping wheel</source>
        <translation>车轮打滑</translation>
    </message>
    <message>
        <source>a steady velocity</source>
        <translation>匀速外推</translation>
    </message>
    <message>
        <source>a successful episode</source>
        <translation>一个成功的回合</translation>
    </message>
    <message>
        <source>a task that names its objects</source>
        <translation>列出了物体的任务</translation>
    </message>
    <message>
        <source>a twindeck recording with the model</source>
        <translation>带模型的 twindeck 记录</translation>
    </message>
    <message>
        <source>a walker cannot step more slowly</source>
        <translation>足式机器人无法放慢步频</translation>
    </message>
    <message>
        <source>a walker&apos;s balance may not depend on a policy server</source>
        <translation>足式机器人的平衡不得依赖策略服务器</translation>
    </message>
    <message>
        <source>a weak motor</source>
        <translation>电机乏力</translation>
    </message>
    <message>
        <source>acknowledge the high alarm first (F2)</source>
        <translation>请先确认高优先级报警（F2）</translation>
    </message>
    <message>
        <source>active</source>
        <translation>活动</translation>
    </message>
    <message>
        <source>age</source>
        <translation>数据时延</translation>
    </message>
    <message>
        <source>agrees</source>
        <translation>一致</translation>
    </message>
    <message>
        <source>alarm</source>
        <translation>报警</translation>
    </message>
    <message>
        <source>all three are checked</source>
        <translation>三项均已检查</translation>
    </message>
    <message>
        <source>an alarm of high priority cannot be shelved</source>
        <translation>高优先级报警不能搁置</translation>
    </message>
    <message>
        <source>an arm&apos;s collisions, payload and friction, while the wheels stand</source>
        <translation>车轮静止时机械臂的碰撞、负载和摩擦</translation>
    </message>
    <message>
        <source>an emergency stop is pressed</source>
        <translation>急停已按下</translation>
    </message>
    <message>
        <source>an encoder offset</source>
        <translation>编码器偏移</translation>
    </message>
    <message>
        <source>an episode that the policy drives</source>
        <translation>由策略操控的回合</translation>
    </message>
    <message>
        <source>an expression that gives a number</source>
        <translation>能得出数值的表达式</translation>
    </message>
    <message>
        <source>an incident cannot be kept: %1</source>
        <translation>无法保存事件：%1</translation>
    </message>
    <message>
        <source>another robot</source>
        <translation>其他机器人</translation>
    </message>
    <message>
        <source>armature</source>
        <translation>转子惯量</translation>
    </message>
    <message>
        <source>at rest · policy %1</source>
        <translation>已静止 · 策略 %1</translation>
    </message>
    <message>
        <source>at the bottom</source>
        <translation>在画面下方</translation>
    </message>
    <message>
        <source>at the bottom left</source>
        <translation>在画面左下方</translation>
    </message>
    <message>
        <source>at the bottom right</source>
        <translation>在画面右下方</translation>
    </message>
    <message>
        <source>at the top</source>
        <translation>在画面上方</translation>
    </message>
    <message>
        <source>at the top left</source>
        <translation>在画面左上方</translation>
    </message>
    <message>
        <source>at the top right</source>
        <translation>在画面右上方</translation>
    </message>
    <message>
        <source>backlash</source>
        <translation>回差</translation>
    </message>
    <message>
        <source>base</source>
        <translation>基座</translation>
    </message>
    <message>
        <source>base mass of %1 times</source>
        <translation>基座质量 %1 倍</translation>
    </message>
    <message>
        <source>behavioural</source>
        <translation>行为</translation>
    </message>
    <message>
        <source>behavioural fidelity</source>
        <translation>行为保真度</translation>
    </message>
    <message>
        <source>blocked joint</source>
        <translation>关节受阻</translation>
    </message>
    <message>
        <source>blocked or slack joint %1 rad</source>
        <translation>关节受阻或失力 %1 rad</translation>
    </message>
    <message>
        <source>blocked or slack joints, a load, latency and missed grasps</source>
        <translation>关节受阻或失力、负载、延迟和抓取落空</translation>
    </message>
    <message>
        <source>blocked or slack joints, and latency</source>
        <translation>关节受阻或失力，以及延迟</translation>
    </message>
    <message>
        <source>blur of %1 pixels</source>
        <translation>模糊 %1 像素</translation>
    </message>
    <message>
        <source>braked, since no safe way on was found</source>
        <translation>因找不到安全的路径而制动</translation>
    </message>
    <message>
        <source>brakes</source>
        <translation>制动</translation>
    </message>
    <message>
        <source>by failing early, with trials of %1 s against %2 s</source>
        <translation>靠提前失败获得，试验时长为 %1 s 对 %2 s</translation>
    </message>
    <message>
        <source>by taking longer, with trials of %1 s against %2 s</source>
        <translation>靠拖延时间获得，试验时长为 %1 s 对 %2 s</translation>
    </message>
    <message>
        <source>by the robot&apos;s motion the squares are %1 mm, not %2</source>
        <translation>根据机器人的运动，方格边长为 %1 mm，而不是 %2</translation>
    </message>
    <message>
        <source>by the robot&apos;s motion the target is %1 times its stated size</source>
        <translation>根据机器人的运动，目标是所给尺寸的 %1 倍</translation>
    </message>
    <message>
        <source>calibration</source>
        <translation>标定</translation>
    </message>
    <message>
        <source>camera</source>
        <translation>相机</translation>
    </message>
    <message>
        <source>camera %1</source>
        <translation>相机 %1</translation>
    </message>
    <message>
        <source>camera %1: a move in mm, small covers and new things</source>
        <translation>相机 %1：以毫米计的移位、小面积遮挡和新物体</translation>
    </message>
    <message>
        <source>camera %1: a move, and new things</source>
        <translation>相机 %1：移位和新物体</translation>
    </message>
    <message>
        <source>camera %1: new things</source>
        <translation>相机 %1：新物体</translation>
    </message>
    <message>
        <source>camera delay of %1 ms</source>
        <translation>%1 ms 的相机延迟</translation>
    </message>
    <message>
        <source>camera dropout of %1 s</source>
        <translation>%1 秒的相机断流</translation>
    </message>
    <message>
        <source>camera moved</source>
        <translation>相机移位</translation>
    </message>
    <message>
        <source>camera moved by %1 mm</source>
        <translation>相机移动 %1 mm</translation>
    </message>
    <message>
        <source>camera noise of %1 mm</source>
        <translation>%1 mm 的相机噪声</translation>
    </message>
    <message>
        <source>camera offset of %1 mm</source>
        <translation>%1 mm 的相机偏移</translation>
    </message>
    <message>
        <source>camera setup</source>
        <translation>相机配置</translation>
    </message>
    <message>
        <source>camera turned by %1°</source>
        <translation>相机转动 %1°</translation>
    </message>
    <message>
        <source>camera_moved</source>
        <translation>相机移动</translation>
    </message>
    <message>
        <source>can be resumed, after %1 of %2 minutes</source>
        <translation>可继续，已用 %1 分钟，共 %2 分钟</translation>
    </message>
    <message>
        <source>cancelled</source>
        <translation>已取消</translation>
    </message>
    <message>
        <source>centre of mass moved by %1 mm</source>
        <translation>质心偏移 %1 mm</translation>
    </message>
    <message>
        <source>changes during the run in %1</source>
        <translation>运行期间%1的变化</translation>
    </message>
    <message>
        <source>chess or charuco, its inner corners, and a square&apos;s side in metres</source>
        <translation>chess 或 charuco、内角点数，以及以米为单位的方格边长</translation>
    </message>
    <message>
        <source>chessboard</source>
        <translation>棋盘格</translation>
    </message>
    <message>
        <source>chessboard with squares of %1 mm</source>
        <translation>方格为 %1 mm 的棋盘格</translation>
    </message>
    <message>
        <source>choose the %1 column of each joint</source>
        <translation>请为每个关节选择%1列</translation>
    </message>
    <message>
        <source>choose the time column</source>
        <translation>请选择时间列</translation>
    </message>
    <message>
        <source>choose the unit of %1</source>
        <translation>请选择%1的单位</translation>
    </message>
    <message>
        <source>chunks that overlap</source>
        <translation>相互重叠的动作块</translation>
    </message>
    <message>
        <source>clear</source>
        <translation>清除</translation>
    </message>
    <message>
        <source>collecting</source>
        <translation>收集中</translation>
    </message>
    <message>
        <source>collision</source>
        <translation>碰撞</translation>
    </message>
    <message>
        <source>collision of about %1 N</source>
        <translation>约 %1 N 的碰撞</translation>
    </message>
    <message>
        <source>collisions and friction</source>
        <translation>碰撞和摩擦</translation>
    </message>
    <message>
        <source>collisions, payload and friction</source>
        <translation>碰撞、负载和摩擦</translation>
    </message>
    <message>
        <source>column %1</source>
        <translation>第 %1 列</translation>
    </message>
    <message>
        <source>command</source>
        <translation>指令</translation>
    </message>
    <message>
        <source>command delay</source>
        <translation>指令延迟</translation>
    </message>
    <message>
        <source>command delay or feed-forward</source>
        <translation>指令延迟或前馈</translation>
    </message>
    <message>
        <source>commanded positions</source>
        <translation>指令位置</translation>
    </message>
    <message>
        <source>commanded positions or joint torques</source>
        <translation>指令位置或关节力矩</translation>
    </message>
    <message>
        <source>confidence</source>
        <translation>置信度</translation>
    </message>
    <message>
        <source>contact %1 N</source>
        <translation>接触力 %1 N</translation>
    </message>
    <message>
        <source>contact at rest %1 N</source>
        <translation>静止时接触 %1 N</translation>
    </message>
    <message>
        <source>coulomb</source>
        <translation>库仑摩擦</translation>
    </message>
    <message>
        <source>d/dt (%1)</source>
        <translation>d/dt（%1）</translation>
    </message>
    <message>
        <source>damping of %1 times</source>
        <translation>%1 倍的阻尼</translation>
    </message>
    <message>
        <source>decisions</source>
        <translation>决策</translation>
    </message>
    <message>
        <source>delay</source>
        <translation>延迟</translation>
    </message>
    <message>
        <source>derived</source>
        <translation>派生</translation>
    </message>
    <message>
        <source>door</source>
        <translation>单元门</translation>
    </message>
    <message>
        <source>door closed</source>
        <translation>门已关闭</translation>
    </message>
    <message>
        <source>down %1</source>
        <translation>停机 %1</translation>
    </message>
    <message>
        <source>dry friction</source>
        <translation>干摩擦</translation>
    </message>
    <message>
        <source>effort</source>
        <translation>力矩</translation>
    </message>
    <message>
        <source>effort noise</source>
        <translation>力矩噪声</translation>
    </message>
    <message>
        <source>effort residual</source>
        <translation>力矩残差</translation>
    </message>
    <message>
        <source>encoder jump %1 rad</source>
        <translation>编码器跳变 %1 rad</translation>
    </message>
    <message>
        <source>encoder noise</source>
        <translation>编码器噪声</translation>
    </message>
    <message>
        <source>encoder offset</source>
        <translation>编码器偏移</translation>
    </message>
    <message>
        <source>encoder offset of %1 rad</source>
        <translation>%1 rad 的编码器偏移</translation>
    </message>
    <message>
        <source>encoder_offset</source>
        <translation>编码器偏移</translation>
    </message>
    <message>
        <source>engineer</source>
        <translation>工程师</translation>
    </message>
    <message>
        <source>entries %1 to %2 are missing</source>
        <translation>缺少第 %1 至 %2 条记录</translation>
    </message>
    <message>
        <source>entries may be missing before entry %1</source>
        <translation>第 %1 条记录之前可能缺少记录</translation>
    </message>
    <message>
        <source>entry %1 does not follow from entry %2</source>
        <translation>第 %1 条记录与第 %2 条不衔接</translation>
    </message>
    <message>
        <source>entry %1 does not have the robot&apos;s signature</source>
        <translation>第 %1 条没有机器人的签名</translation>
    </message>
    <message>
        <source>entry %1 has been changed</source>
        <translation>第 %1 条记录已被改动</translation>
    </message>
    <message>
        <source>entry %1 is missing</source>
        <translation>缺少第 %1 条记录</translation>
    </message>
    <message>
        <source>entry %1 is not the one in the copy</source>
        <translation>第 %1 条与副本中的不一致</translation>
    </message>
    <message>
        <source>episode %1</source>
        <translation>回合 %1</translation>
    </message>
    <message>
        <source>episode %1 missed: %2</source>
        <translation>回合 %1 未达成：%2</translation>
    </message>
    <message>
        <source>episode %1 of the other log</source>
        <translation>另一份日志的回合 %1</translation>
    </message>
    <message>
        <source>episode outcomes</source>
        <translation>回合结果</translation>
    </message>
    <message>
        <source>episodes</source>
        <translation>回合</translation>
    </message>
    <message>
        <source>errors under 10°, and shorter delays</source>
        <translation>小于 10° 的误差和较短的延迟</translation>
    </message>
    <message>
        <source>every fault</source>
        <translation>所有故障</translation>
    </message>
    <message>
        <source>every joint</source>
        <translation>所有关节</translation>
    </message>
    <message>
        <source>every other fault</source>
        <translation>其他所有故障</translation>
    </message>
    <message>
        <source>fail against %1</source>
        <translation>对比 %1 未通过</translation>
    </message>
    <message>
        <source>failure</source>
        <translation>失败</translation>
    </message>
    <message>
        <source>fall</source>
        <translation>跌倒</translation>
    </message>
    <message>
        <source>falls</source>
        <translation>跌倒</translation>
    </message>
    <message>
        <source>falls, and every other physical fault</source>
        <translation>跌倒及其他所有物理故障</translation>
    </message>
    <message>
        <source>faults that were there from the start</source>
        <translation>一开始就存在的故障</translation>
    </message>
    <message>
        <source>floor friction</source>
        <translation>地面摩擦</translation>
    </message>
    <message>
        <source>floor friction of %1 times</source>
        <translation>地面摩擦 %1 倍</translation>
    </message>
    <message>
        <source>floor_friction</source>
        <translation>地面摩擦</translation>
    </message>
    <message>
        <source>for %1</source>
        <translation>已持续 %1</translation>
    </message>
    <message>
        <source>for an engineer to let it drive</source>
        <translation>等待工程师允许其驱动</translation>
    </message>
    <message>
        <source>for an engineer, if there are other cells</source>
        <translation>如有其他单元，等待工程师</translation>
    </message>
    <message>
        <source>for at most</source>
        <translation>最多</translation>
    </message>
    <message>
        <source>for the episode to end</source>
        <translation>等待本回合结束</translation>
    </message>
    <message>
        <source>force</source>
        <translation>力</translation>
    </message>
    <message>
        <source>fresh data from the monitor</source>
        <translation>监控进程的最新数据</translation>
    </message>
    <message>
        <source>friction</source>
        <translation>摩擦</translation>
    </message>
    <message>
        <source>friction %1</source>
        <translation>摩擦 %1</translation>
    </message>
    <message>
        <source>friction drift</source>
        <translation>摩擦漂移</translation>
    </message>
    <message>
        <source>friction of %1 times</source>
        <translation>%1 倍的摩擦</translation>
    </message>
    <message>
        <source>friction&apos;s dependence on temperature</source>
        <translation>摩擦随温度的变化</translation>
    </message>
    <message>
        <source>from %1 on: %2</source>
        <translation>自 %1 起：%2</translation>
    </message>
    <message>
        <source>gamepad: %1</source>
        <translation>手柄：%1</translation>
    </message>
    <message>
        <source>gaps in the data</source>
        <translation>数据中断</translation>
    </message>
    <message>
        <source>gate overridden: %1</source>
        <translation>已越过门禁：%1</translation>
    </message>
    <message>
        <source>getting up</source>
        <translation>正在起身</translation>
    </message>
    <message>
        <source>goes limp</source>
        <translation>卸力</translation>
    </message>
    <message>
        <source>going home</source>
        <translation>正在回原位</translation>
    </message>
    <message>
        <source>gravity of %1 times</source>
        <translation>%1 倍的重力</translation>
    </message>
    <message>
        <source>handed back by %1</source>
        <translation>由 %1 交还</translation>
    </message>
    <message>
        <source>hard pushes</source>
        <translation>猛烈推撞</translation>
    </message>
    <message>
        <source>held back by %1, which does not turn as it is told to</source>
        <translation>受阻于 %1：它未按指令转动</translation>
    </message>
    <message>
        <source>held back by the %1</source>
        <translation>受阻于 %1</translation>
    </message>
    <message>
        <source>held back by the arm itself</source>
        <translation>受阻于机械臂自身</translation>
    </message>
    <message>
        <source>held back by the edge of the workspace</source>
        <translation>受阻于工作空间边界</translation>
    </message>
    <message>
        <source>held back by the keep-out zone %1</source>
        <translation>受阻于禁入区 %1</translation>
    </message>
    <message>
        <source>held back by the limit of %1</source>
        <translation>受阻于 %1 的限位</translation>
    </message>
    <message>
        <source>hold</source>
        <translation>保持</translation>
    </message>
    <message>
        <source>hold LB, then: left stick to drive, right stick to turn</source>
        <translation>按住 LB，然后：左摇杆行驶，右摇杆转向</translation>
    </message>
    <message>
        <source>hold LB, then: left stick x y, right stick z and turn, pad tilt, A close, B open, Y home; RB next group</source>
        <translation>按住 LB，然后：左摇杆 x y，右摇杆 z 和转动，方向键倾斜，A 闭合，B 张开，Y 回原位；RB 下一个关节组</translation>
    </message>
    <message>
        <source>in %1 s</source>
        <translation>%1 秒后</translation>
    </message>
    <message>
        <source>in goal</source>
        <translation>到达目标</translation>
    </message>
    <message>
        <source>in the middle</source>
        <translation>在画面中央</translation>
    </message>
    <message>
        <source>in time</source>
        <translation>按时</translation>
    </message>
    <message>
        <source>in trials that fail</source>
        <translation>来自失败的试验</translation>
    </message>
    <message>
        <source>inconclusive against %1</source>
        <translation>对比 %1 无定论</translation>
    </message>
    <message>
        <source>interrupted</source>
        <translation>被打断</translation>
    </message>
    <message>
        <source>is waiting for the robot to take commands</source>
        <translation>正在等待机器人接受指令</translation>
    </message>
    <message>
        <source>it could be %1 points worse in %2</source>
        <translation>在 %2 中可能低 %1 个百分点</translation>
    </message>
    <message>
        <source>it could be worse by more than the margin</source>
        <translation>差距可能超过容差</translation>
    </message>
    <message>
        <source>it ends at entry %1, and the copy goes on to entry %2</source>
        <translation>它止于第 %1 条，而副本一直到第 %2 条</translation>
    </message>
    <message>
        <source>it failed its probation: %1</source>
        <translation>未通过试用期：%1</translation>
    </message>
    <message>
        <source>it is %1 mm and %2° from what the others say</source>
        <translation>与其他视图相差 %1 mm 和 %2°</translation>
    </message>
    <message>
        <source>it is clearly worse in %1</source>
        <translation>在 %1 中明显更差</translation>
    </message>
    <message>
        <source>it is close to missing: %1</source>
        <translation>即将未达成：%1</translation>
    </message>
    <message>
        <source>it is empty</source>
        <translation>文件为空</translation>
    </message>
    <message>
        <source>it is larger than the 256 MiB that a bundle may be</source>
        <translation>超过了策略包 256 MiB 的上限</translation>
    </message>
    <message>
        <source>it is made of too many signals</source>
        <translation>它由过多信号组成</translation>
    </message>
    <message>
        <source>it is not worse by the margin of %1 points</source>
        <translation>差距未超过 %1 个百分点的容差</translation>
    </message>
    <message>
        <source>it missed %1 s, for lack of a processor</source>
        <translation>因处理器不足漏掉了 %1 秒</translation>
    </message>
    <message>
        <source>it needs %1 s</source>
        <translation>需要 %1 秒</translation>
    </message>
    <message>
        <source>it needs the %1 role, and this key has the %2 role</source>
        <translation>需要%1角色，而此密钥的角色是%2</translation>
    </message>
    <message>
        <source>it no longer has entry %1 as this computer saw it, which is kept in %2</source>
        <translation>第 %1 条已与本机所见的不同，本机的副本保存在 %2</translation>
    </message>
    <message>
        <source>it now runs %1</source>
        <translation>现在运行的是 %1</translation>
    </message>
    <message>
        <source>it should have succeeded by now</source>
        <translation>此时本应已经成功</translation>
    </message>
    <message>
        <source>it succeeds %1 points less often</source>
        <translation>成功率低 %1 个百分点</translation>
    </message>
    <message>
        <source>it takes over when the episode ends</source>
        <translation>本回合结束后接替</translation>
    </message>
    <message>
        <source>it took more than %1 ms to arrive</source>
        <translation>传输超过了 %1 ms</translation>
    </message>
    <message>
        <source>it took more than %1 s to arrive</source>
        <translation>传输超过了 %1 秒</translation>
    </message>
    <message>
        <source>it was ended</source>
        <translation>已被终止</translation>
    </message>
    <message>
        <source>it was sent before the latest stop</source>
        <translation>该请求发送于最近一次停止之前</translation>
    </message>
    <message>
        <source>its corners are blurred or hidden</source>
        <translation>角点模糊或被遮挡</translation>
    </message>
    <message>
        <source>its pictures, with some detail in them</source>
        <translation>其画面，且画面中有细节</translation>
    </message>
    <message>
        <source>its pose</source>
        <translation>其位姿</translation>
    </message>
    <message>
        <source>its process ended again and again, last with %1</source>
        <translation>其进程反复退出，最后一次为 %1</translation>
    </message>
    <message>
        <source>its sensor&apos;s readings</source>
        <translation>相关传感器的读数</translation>
    </message>
    <message>
        <source>joint</source>
        <translation>关节</translation>
    </message>
    <message>
        <source>joint torques</source>
        <translation>关节力矩</translation>
    </message>
    <message>
        <source>joints far from their commands, long delays and missed grasps</source>
        <translation>严重偏离指令的关节、较长延迟和抓取落空</translation>
    </message>
    <message>
        <source>joints held · policy %1</source>
        <translation>关节保持 · 策略 %1</translation>
    </message>
    <message>
        <source>joints of %1 that mimic one it does not have, and move by themselves: %2</source>
        <translation>%1 中所跟随的关节不存在、因而独立运动的关节：%2</translation>
    </message>
    <message>
        <source>knock</source>
        <translation>敲击</translation>
    </message>
    <message>
        <source>last heard %1 s ago</source>
        <translation>最后一次通信在 %1 秒前</translation>
    </message>
    <message>
        <source>latency</source>
        <translation>延迟</translation>
    </message>
    <message>
        <source>latency %1 ms</source>
        <translation>延迟 %1 ms</translation>
    </message>
    <message>
        <source>latency and weak motors</source>
        <translation>延迟和电机乏力</translation>
    </message>
    <message>
        <source>latency of %1 ms</source>
        <translation>%1 ms 的延迟</translation>
    </message>
    <message>
        <source>latency of the legs or wheels %1 ms</source>
        <translation>腿或车轮的延迟 %1 ms</translation>
    </message>
    <message>
        <source>light changed</source>
        <translation>光照变化</translation>
    </message>
    <message>
        <source>light greener by %1 %</source>
        <translation>光照偏绿 %1 %</translation>
    </message>
    <message>
        <source>light level of %1 times</source>
        <translation>光照强度 %1 倍</translation>
    </message>
    <message>
        <source>light turned by %1°</source>
        <translation>光照方向转动 %1°</translation>
    </message>
    <message>
        <source>light warmer by %1 %</source>
        <translation>光照偏暖 %1 %</translation>
    </message>
    <message>
        <source>light_level</source>
        <translation>光照强度</translation>
    </message>
    <message>
        <source>lighter collisions in motion, payload and friction</source>
        <translation>运动中较轻的碰撞、负载和摩擦</translation>
    </message>
    <message>
        <source>lighter collisions, payload and friction</source>
        <translation>较轻的碰撞、负载和摩擦</translation>
    </message>
    <message>
        <source>likely range</source>
        <translation>可能范围</translation>
    </message>
    <message>
        <source>limit %1 %2</source>
        <translation>限值 %1 %2</translation>
    </message>
    <message>
        <source>limp · policy %1</source>
        <translation>已卸力 · 策略 %1</translation>
    </message>
    <message>
        <source>link</source>
        <translation>链路</translation>
    </message>
    <message>
        <source>link %1 ms</source>
        <translation>链路 %1 ms</translation>
    </message>
    <message>
        <source>link inertias</source>
        <translation>连杆惯量</translation>
    </message>
    <message>
        <source>link mass</source>
        <translation>连杆质量</translation>
    </message>
    <message>
        <source>link mass of %1 times</source>
        <translation>%1 倍的连杆质量</translation>
    </message>
    <message>
        <source>live</source>
        <translation>实时</translation>
    </message>
    <message>
        <source>load</source>
        <translation>负载相关摩擦</translation>
    </message>
    <message>
        <source>load on the body %1 kg</source>
        <translation>机身负载 %1 kg</translation>
    </message>
    <message>
        <source>load-dependent friction</source>
        <translation>负载相关摩擦</translation>
    </message>
    <message>
        <source>loading</source>
        <translation>正在加载</translation>
    </message>
    <message>
        <source>loading it would interrupt the robot&apos;s balance: let it go limp first</source>
        <translation>加载会中断机器人的平衡：请先让它卸力</translation>
    </message>
    <message>
        <source>loading was cancelled</source>
        <translation>加载已取消</translation>
    </message>
    <message>
        <source>loading was cancelled, so this is not the whole log</source>
        <translation>加载已取消，这不是完整的日志</translation>
    </message>
    <message>
        <source>made %1</source>
        <translation>已生成 %1</translation>
    </message>
    <message>
        <source>marked</source>
        <translation>已标记</translation>
    </message>
    <message>
        <source>marked by the operator</source>
        <translation>由操作员标记</translation>
    </message>
    <message>
        <source>marked in a replay</source>
        <translation>在回放中标记</translation>
    </message>
    <message>
        <source>mean torque</source>
        <translation>平均力矩</translation>
    </message>
    <message>
        <source>measured: nominal</source>
        <translation>实测：标称</translation>
    </message>
    <message>
        <source>meshes or shapes of %1 that cannot be read, and are left out: %2</source>
        <translation>%1 中无法读取而被略去的网格或形状：%2</translation>
    </message>
    <message>
        <source>minutes</source>
        <translation>分钟</translation>
    </message>
    <message>
        <source>misplaced parts</source>
        <translation>工件错位</translation>
    </message>
    <message>
        <source>missed %1</source>
        <translation>未达成：%1</translation>
    </message>
    <message>
        <source>missed grasp</source>
        <translation>抓取落空</translation>
    </message>
    <message>
        <source>missing meshes of %1: %2</source>
        <translation>%1 缺少网格：%2</translation>
    </message>
    <message>
        <source>model</source>
        <translation>模型</translation>
    </message>
    <message>
        <source>model as given</source>
        <translation>原始模型</translation>
    </message>
    <message>
        <source>monitor</source>
        <translation>监控进程</translation>
    </message>
    <message>
        <source>more closed</source>
        <translation>合得更紧</translation>
    </message>
    <message>
        <source>more of the policy&apos;s decisions</source>
        <translation>更多策略决策</translation>
    </message>
    <message>
        <source>more open</source>
        <translation>张得更开</translation>
    </message>
    <message>
        <source>more than %1</source>
        <translation>大于 %1</translation>
    </message>
    <message>
        <source>motion</source>
        <translation>运动</translation>
    </message>
    <message>
        <source>motor strength of %1 times</source>
        <translation>电机出力 %1 倍</translation>
    </message>
    <message>
        <source>mounting tilt</source>
        <translation>安装倾角</translation>
    </message>
    <message>
        <source>moves, light, blur, freezing and large covers in the pictures</source>
        <translation>画面中的移位、光照、模糊、冻结和大面积遮挡</translation>
    </message>
    <message>
        <source>near x %1 m, y %2 m</source>
        <translation>在 x %1 米、y %2 米附近</translation>
    </message>
    <message>
        <source>needs %1</source>
        <translation>需要%1</translation>
    </message>
    <message>
        <source>new object of %1 mm</source>
        <translation>%1 mm 的新物体</translation>
    </message>
    <message>
        <source>new_object</source>
        <translation>新物体</translation>
    </message>
    <message>
        <source>next</source>
        <translation>下一个</translation>
    </message>
    <message>
        <source>no answer</source>
        <translation>无应答</translation>
    </message>
    <message>
        <source>no answer from %1</source>
        <translation>%1 没有应答</translation>
    </message>
    <message>
        <source>no answer yet</source>
        <translation>尚无应答</translation>
    </message>
    <message>
        <source>no base pose and no IMU: where the base is, and whether it has fallen, is unknown</source>
        <translation>没有基座位姿，也没有 IMU：基座位置以及是否跌倒均未知</translation>
    </message>
    <message>
        <source>no base pose: its tilt, height and path are estimated from the IMU and the legs or wheels</source>
        <translation>没有基座位姿：其倾角、高度和路径由 IMU 与腿或轮估计得出</translation>
    </message>
    <message>
        <source>no console is taking it further</source>
        <translation>没有控制台在继续推进</translation>
    </message>
    <message>
        <source>no data</source>
        <translation>无数据</translation>
    </message>
    <message>
        <source>no entry has the robot&apos;s signature</source>
        <translation>没有任何条目带有机器人的签名</translation>
    </message>
    <message>
        <source>no episode is running</source>
        <translation>当前没有正在进行的回合</translation>
    </message>
    <message>
        <source>no gamepad</source>
        <translation>无手柄</translation>
    </message>
    <message>
        <source>no joint_states from %1</source>
        <translation>未收到来自 %1 的 joint_states</translation>
    </message>
    <message>
        <source>no monitor</source>
        <translation>无监控进程</translation>
    </message>
    <message>
        <source>no picture</source>
        <translation>无图像</translation>
    </message>
    <message>
        <source>no policy is left that could keep the robot standing</source>
        <translation>已没有能让机器人保持站立的策略</translation>
    </message>
    <message>
        <source>no strike</source>
        <translation>无撞击</translation>
    </message>
    <message>
        <source>no video</source>
        <translation>无视频</translation>
    </message>
    <message>
        <source>no word from the cell&apos;s monitor</source>
        <translation>收不到单元监控进程的消息</translation>
    </message>
    <message>
        <source>no working policy of this robot takes a velocity command</source>
        <translation>此机器人没有可接受速度指令的可用策略</translation>
    </message>
    <message>
        <source>nobody else has control</source>
        <translation>没有其他人持有控制权</translation>
    </message>
    <message>
        <source>nominal</source>
        <translation>标称</translation>
    </message>
    <message>
        <source>none</source>
        <translation>无</translation>
    </message>
    <message>
        <source>norm (%1)</source>
        <translation>范数（%1）</translation>
    </message>
    <message>
        <source>not checked: %1</source>
        <translation>未检查：%1</translation>
    </message>
    <message>
        <source>not measurable</source>
        <translation>无法测量</translation>
    </message>
    <message>
        <source>not reported</source>
        <translation>未上报</translation>
    </message>
    <message>
        <source>not sent</source>
        <translation>未发送</translation>
    </message>
    <message>
        <source>nothing</source>
        <translation>无</translation>
    </message>
    <message>
        <source>nothing has been compared</source>
        <translation>尚未进行任何比较</translation>
    </message>
    <message>
        <source>nothing has been recorded yet</source>
        <translation>还没有任何记录</translation>
    </message>
    <message>
        <source>nothing is checked yet</source>
        <translation>尚未检查任何项</translation>
    </message>
    <message>
        <source>nothing tells this cell when a cycle ends</source>
        <translation>此单元无从得知节拍何时结束</translation>
    </message>
    <message>
        <source>object mass of %1 times</source>
        <translation>%1 倍的物体质量</translation>
    </message>
    <message>
        <source>object poses</source>
        <translation>物体位姿</translation>
    </message>
    <message>
        <source>object size of %1 times</source>
        <translation>%1 倍的物体尺寸</translation>
    </message>
    <message>
        <source>object velocities</source>
        <translation>物体速度</translation>
    </message>
    <message>
        <source>off by %1 mm on average, %2 at most</source>
        <translation>平均偏差 %1 mm，最大 %2 mm</translation>
    </message>
    <message>
        <source>off by %1 mm, with %2 %3</source>
        <translation>偏差 %1 mm，%2 %3</translation>
    </message>
    <message>
        <source>offset</source>
        <translation>偏移</translation>
    </message>
    <message>
        <source>on PyBullet %1</source>
        <translation>在 PyBullet 上，%1</translation>
    </message>
    <message>
        <source>on probation</source>
        <translation>试用期中</translation>
    </message>
    <message>
        <source>on probation: %1</source>
        <translation>试用期：%1</translation>
    </message>
    <message>
        <source>on the left</source>
        <translation>在画面左侧</translation>
    </message>
    <message>
        <source>on the right</source>
        <translation>在画面右侧</translation>
    </message>
    <message>
        <source>operator</source>
        <translation>操作员</translation>
    </message>
    <message>
        <source>other</source>
        <translation>其他</translation>
    </message>
    <message>
        <source>other scenarios</source>
        <translation>其他场景</translation>
    </message>
    <message>
        <source>outcome not recorded</source>
        <translation>未记录结果</translation>
    </message>
    <message>
        <source>over 1 h</source>
        <translation>1 小时以上</translation>
    </message>
    <message>
        <source>overlay %1</source>
        <translation>叠加 %1</translation>
    </message>
    <message>
        <source>part</source>
        <translation>工件</translation>
    </message>
    <message>
        <source>part moved</source>
        <translation>工件移位</translation>
    </message>
    <message>
        <source>part of that range is not loaded: export the range itself, or replay the recording</source>
        <translation>该区间有一部分尚未加载：请直接导出该区间，或回放记录</translation>
    </message>
    <message>
        <source>part shift %1 mm</source>
        <translation>工件位移 %1 mm</translation>
    </message>
    <message>
        <source>part_offset</source>
        <translation>工件位置偏移</translation>
    </message>
    <message>
        <source>pass against %1</source>
        <translation>对比 %1 通过</translation>
    </message>
    <message>
        <source>passed</source>
        <translation>已通过</translation>
    </message>
    <message>
        <source>passed gate %1</source>
        <translation>已通过门禁测试 %1</translation>
    </message>
    <message>
        <source>payload</source>
        <translation>负载</translation>
    </message>
    <message>
        <source>payload %1 kg</source>
        <translation>负载 %1 kg</translation>
    </message>
    <message>
        <source>payload of %1 kg</source>
        <translation>%1 kg 的负载</translation>
    </message>
    <message>
        <source>perceived objects</source>
        <translation>感知到的物体</translation>
    </message>
    <message>
        <source>perception delay</source>
        <translation>感知延迟</translation>
    </message>
    <message>
        <source>perception noise</source>
        <translation>感知噪声</translation>
    </message>
    <message>
        <source>physical</source>
        <translation>物理</translation>
    </message>
    <message>
        <source>physical fidelity</source>
        <translation>物理保真度</translation>
    </message>
    <message>
        <source>physics alone</source>
        <translation>仅物理模型</translation>
    </message>
    <message>
        <source>picture</source>
        <translation>画面</translation>
    </message>
    <message>
        <source>picture blurred</source>
        <translation>画面模糊</translation>
    </message>
    <message>
        <source>picture frozen</source>
        <translation>画面冻结</translation>
    </message>
    <message>
        <source>picture frozen for %1 s</source>
        <translation>画面冻结 %1 s</translation>
    </message>
    <message>
        <source>picture noise of %1 levels</source>
        <translation>图像噪声 %1 级</translation>
    </message>
    <message>
        <source>picture shift</source>
        <translation>画面偏移</translation>
    </message>
    <message>
        <source>picture_blocked</source>
        <translation>视野遮挡</translation>
    </message>
    <message>
        <source>picture_blur</source>
        <translation>图像模糊</translation>
    </message>
    <message>
        <source>picture_frozen</source>
        <translation>画面冻结</translation>
    </message>
    <message>
        <source>policy</source>
        <translation>策略</translation>
    </message>
    <message>
        <source>policy %1</source>
        <translation>策略 %1</translation>
    </message>
    <message>
        <source>policy decisions</source>
        <translation>策略决策</translation>
    </message>
    <message>
        <source>policy rate of %1 times</source>
        <translation>%1 倍的策略频率</translation>
    </message>
    <message>
        <source>policy regression</source>
        <translation>策略退化</translation>
    </message>
    <message>
        <source>position</source>
        <translation>位置</translation>
    </message>
    <message>
        <source>previous</source>
        <translation>上一个</translation>
    </message>
    <message>
        <source>proposed</source>
        <translation>请求值</translation>
    </message>
    <message>
        <source>push</source>
        <translation>推挤</translation>
    </message>
    <message>
        <source>push of %1 N</source>
        <translation>%1 N 的推力</translation>
    </message>
    <message>
        <source>push on the body %1 N</source>
        <translation>机身推挤 %1 N</translation>
    </message>
    <message>
        <source>pushes</source>
        <translation>推挤</translation>
    </message>
    <message>
        <source>pushes, payload, latency, weak motors and slipping</source>
        <translation>推挤、负载、延迟、电机乏力和打滑</translation>
    </message>
    <message>
        <source>re-anchored every %1 s</source>
        <translation>每 %1 秒重新对齐</translation>
    </message>
    <message>
        <source>refused</source>
        <translation>已拒绝</translation>
    </message>
    <message>
        <source>released</source>
        <translation>已松开</translation>
    </message>
    <message>
        <source>replay of %1</source>
        <translation>回放 %1</translation>
    </message>
    <message>
        <source>reset by %1</source>
        <translation>由 %1 复位</translation>
    </message>
    <message>
        <source>results</source>
        <translation>结果</translation>
    </message>
    <message>
        <source>reward</source>
        <translation>奖励</translation>
    </message>
    <message>
        <source>reward drift</source>
        <translation>奖励漂移</translation>
    </message>
    <message>
        <source>reward of an episode, by steps. Its worlds get harder over the first ten updates</source>
        <translation>每回合奖励，按步数。前十次更新中环境逐渐变难</translation>
    </message>
    <message>
        <source>risk of failing</source>
        <translation>失败风险</translation>
    </message>
    <message>
        <source>robot</source>
        <translation>机器人</translation>
    </message>
    <message>
        <source>rolled back</source>
        <translation>已回滚</translation>
    </message>
    <message>
        <source>rolled back to %1</source>
        <translation>已回滚到 %1</translation>
    </message>
    <message>
        <source>root speed</source>
        <translation>速度平方根项</translation>
    </message>
    <message>
        <source>root-speed and Stribeck friction</source>
        <translation>速度平方根摩擦和斯特里贝克摩擦</translation>
    </message>
    <message>
        <source>round trip %1 ms</source>
        <translation>往返 %1 ms</translation>
    </message>
    <message>
        <source>running</source>
        <translation>运行中</translation>
    </message>
    <message>
        <source>running, %1 of at most %2 minutes</source>
        <translation>进行中，已用 %1 分钟，最多 %2 分钟</translation>
    </message>
    <message>
        <source>score</source>
        <translation>评分</translation>
    </message>
    <message>
        <source>seen by %1</source>
        <translation>%1 已确认</translation>
    </message>
    <message>
        <source>sensor</source>
        <translation>传感器</translation>
    </message>
    <message>
        <source>sensor fault</source>
        <translation>传感器故障</translation>
    </message>
    <message>
        <source>sensor noise of %1 times</source>
        <translation>%1 倍的传感器噪声</translation>
    </message>
    <message>
        <source>sensor_dropout</source>
        <translation>相机断流</translation>
    </message>
    <message>
        <source>servo damping</source>
        <translation>伺服阻尼</translation>
    </message>
    <message>
        <source>servo stiffness</source>
        <translation>伺服刚度</translation>
    </message>
    <message>
        <source>servo stiffness of %1 times</source>
        <translation>伺服刚度 %1 倍</translation>
    </message>
    <message>
        <source>set of safety limits</source>
        <translation>安全限值</translation>
    </message>
    <message>
        <source>shelved %1 min by %2</source>
        <translation>%2 已搁置 %1 分钟</translation>
    </message>
    <message>
        <source>signing in needs a name</source>
        <translation>签到需要姓名</translation>
    </message>
    <message>
        <source>skipped</source>
        <translation>已跳过</translation>
    </message>
    <message>
        <source>slack joint</source>
        <translation>关节失力</translation>
    </message>
    <message>
        <source>sliding at a friction under %1</source>
        <translation>摩擦系数低于 %1 时的滑动</translation>
    </message>
    <message>
        <source>slippery floor</source>
        <translation>地面湿滑</translation>
    </message>
    <message>
        <source>slipping</source>
        <translation>打滑</translation>
    </message>
    <message>
        <source>slipping wheel</source>
        <translation>车轮打滑</translation>
    </message>
    <message>
        <source>slope</source>
        <translation>坡度</translation>
    </message>
    <message>
        <source>slope of %1°</source>
        <translation>坡度 %1°</translation>
    </message>
    <message>
        <source>slowed episodes do not count</source>
        <translation>降速的回合不计入</translation>
    </message>
    <message>
        <source>slowed near a singularity</source>
        <translation>在奇异点附近减速</translation>
    </message>
    <message>
        <source>slowed to the base&apos;s speed limit</source>
        <translation>已减速至底盘的速度上限</translation>
    </message>
    <message>
        <source>slowed to the joint speed limit</source>
        <translation>已减速至关节速度上限</translation>
    </message>
    <message>
        <source>slowed to the tool speed limit</source>
        <translation>已减速至工具速度上限</translation>
    </message>
    <message>
        <source>some messages are damaged, and were left out</source>
        <translation>部分消息已损坏，已略过</translation>
    </message>
    <message>
        <source>something else</source>
        <translation>其他原因</translation>
    </message>
    <message>
        <source>something new in view</source>
        <translation>视野中有新物体</translation>
    </message>
    <message>
        <source>stage %1 of %2: %3</source>
        <translation>第 %1/%2 阶段：%3</translation>
    </message>
    <message>
        <source>standing · balanced by %1</source>
        <translation>站立中 · 由 %1 保持平衡</translation>
    </message>
    <message>
        <source>stands still</source>
        <translation>原地站立</translation>
    </message>
    <message>
        <source>started by %1</source>
        <translation>由 %1 启动</translation>
    </message>
    <message>
        <source>still moving · balanced by %1</source>
        <translation>仍在移动 · 由 %1 保持平衡</translation>
    </message>
    <message>
        <source>still moving · policy %1</source>
        <translation>仍在移动 · 策略 %1</translation>
    </message>
    <message>
        <source>stop</source>
        <translation>停止</translation>
    </message>
    <message>
        <source>stopped</source>
        <translation>已停止</translation>
    </message>
    <message>
        <source>stopped after the cycle</source>
        <translation>节拍结束后停止</translation>
    </message>
    <message>
        <source>stopped by %1</source>
        <translation>由 %1 停止</translation>
    </message>
    <message>
        <source>stopped by an operator</source>
        <translation>由操作员停止</translation>
    </message>
    <message>
        <source>stribeck</source>
        <translation>斯特里贝克摩擦</translation>
    </message>
    <message>
        <source>success while it explores</source>
        <translation>探索时的成功率</translation>
    </message>
    <message>
        <source>taken from %1 by %2</source>
        <translation>由 %2 从 %1 处接管</translation>
    </message>
    <message>
        <source>taken over</source>
        <translation>被接管</translation>
    </message>
    <message>
        <source>taken over by %1</source>
        <translation>由 %1 接管</translation>
    </message>
    <message>
        <source>takeover</source>
        <translation>接管</translation>
    </message>
    <message>
        <source>target %1/h</source>
        <translation>目标 %1 件/时</translation>
    </message>
    <message>
        <source>task</source>
        <translation>任务</translation>
    </message>
    <message>
        <source>task fidelity</source>
        <translation>任务保真度</translation>
    </message>
    <message>
        <source>teleop</source>
        <translation>遥操作</translation>
    </message>
    <message>
        <source>temperature</source>
        <translation>温度</translation>
    </message>
    <message>
        <source>texture change of %1 %</source>
        <translation>纹理变化 %1 %</translation>
    </message>
    <message>
        <source>that is more than %1 samples: select a shorter range</source>
        <translation>样本超过 %1 个：请选择更短的区间</translation>
    </message>
    <message>
        <source>that moment has not come yet</source>
        <translation>那个时刻还没有到</translation>
    </message>
    <message>
        <source>the %1 nearest the cursor are listed</source>
        <translation>只列出离光标最近的 %1 个</translation>
    </message>
    <message>
        <source>the %1 thread failed (%2)</source>
        <translation>%1 线程出错（%2）</translation>
    </message>
    <message>
        <source>the 3D view needs OpenGL 2.1, which this display does not offer</source>
        <translation>三维视图需要 OpenGL 2.1，而此显示环境不支持</translation>
    </message>
    <message>
        <source>the agent has just started</source>
        <translation>代理程序刚刚启动</translation>
    </message>
    <message>
        <source>the agent has restarted, and its computer went down while it was running</source>
        <translation>代理程序已重启，其计算机曾在运行期间宕机</translation>
    </message>
    <message>
        <source>the agent has restarted, and its last state was not stored, so check the policy version before a Reset</source>
        <translation>代理程序已重启，但上次的状态未能保存，复位前请核对策略版本</translation>
    </message>
    <message>
        <source>the agent was off, or had just started</source>
        <translation>代理未运行或刚刚启动</translation>
    </message>
    <message>
        <source>the alarm&apos;s text is too long</source>
        <translation>报警文字过长</translation>
    </message>
    <message>
        <source>the arm is not following its commands</source>
        <translation>机械臂未跟随指令</translation>
    </message>
    <message>
        <source>the arm is not powered, or its brakes are on</source>
        <translation>机械臂未上电，或制动器未松开</translation>
    </message>
    <message>
        <source>the arm must be held or stopped, and at rest</source>
        <translation>机械臂必须处于保持或停止状态，且已静止</translation>
    </message>
    <message>
        <source>the base</source>
        <translation>基座</translation>
    </message>
    <message>
        <source>the base&apos;s pose or an IMU</source>
        <translation>基座位姿或 IMU</translation>
    </message>
    <message>
        <source>the board %1 does not fit on A0 paper</source>
        <translation>A0 纸放不下标定板 %1</translation>
    </message>
    <message>
        <source>the board %1 needs more markers than there are</source>
        <translation>标定板 %1 所需的标记超过了可用数量</translation>
    </message>
    <message>
        <source>the board was not found</source>
        <translation>未找到标定板</translation>
    </message>
    <message>
        <source>the bundle is named %1</source>
        <translation>该策略包的名称是 %1</translation>
    </message>
    <message>
        <source>the camera &apos;%1&apos; gives %2 pictures a second, and the policy&apos;s history needs %3</source>
        <translation>相机“%1”每秒提供 %2 张图像，而策略的历史需要 %3 张</translation>
    </message>
    <message>
        <source>the camera &apos;%1&apos; has no picture for the policy</source>
        <translation>相机“%1”没有可供策略使用的图像</translation>
    </message>
    <message>
        <source>the camera has stopped reporting the task&apos;s objects</source>
        <translation>相机不再报告任务中的物体</translation>
    </message>
    <message>
        <source>the cell file says that the task needs its pace</source>
        <translation>单元文件说明该任务必须保持原速</translation>
    </message>
    <message>
        <source>the cell has no such alarm</source>
        <translation>单元没有此报警</translation>
    </message>
    <message>
        <source>the cell has no such incident</source>
        <translation>单元没有此事件</translation>
    </message>
    <message>
        <source>the cell has no such recording</source>
        <translation>单元没有此记录</translation>
    </message>
    <message>
        <source>the cell&apos;s door is open</source>
        <translation>单元门已打开</translation>
    </message>
    <message>
        <source>the cell&apos;s monitor does not answer</source>
        <translation>单元的监控进程没有应答</translation>
    </message>
    <message>
        <source>the command itself</source>
        <translation>指令本身</translation>
    </message>
    <message>
        <source>the command, delayed</source>
        <translation>延迟后的指令</translation>
    </message>
    <message>
        <source>the connection to the robot is lost</source>
        <translation>与机器人的连接已中断</translation>
    </message>
    <message>
        <source>the cycle has ended, and %1 asked for a stop after it</source>
        <translation>节拍已结束，%1 要求在其后停止</translation>
    </message>
    <message>
        <source>the disk is too slow</source>
        <translation>磁盘太慢</translation>
    </message>
    <message>
        <source>the efforts may not be torques, so no collision would be felt: take over and move the arm</source>
        <translation>这些数值可能不是力矩，因此感知不到碰撞：请接管并移动机械臂</translation>
    </message>
    <message>
        <source>the encoding %1 cannot be shown</source>
        <translation>无法显示编码 %1</translation>
    </message>
    <message>
        <source>the episode is likely to fail: %1</source>
        <translation>本回合很可能失败：%1</translation>
    </message>
    <message>
        <source>the episode is over: set up the next one, and press Run</source>
        <translation>本回合已结束：请布置好下一回合，然后按“运行”</translation>
    </message>
    <message>
        <source>the first %1 are listed</source>
        <translation>只列出前 %1 个</translation>
    </message>
    <message>
        <source>the fit was cancelled</source>
        <translation>拟合已取消</translation>
    </message>
    <message>
        <source>the gate result %1 is damaged, so no earlier pass counts</source>
        <translation>门禁结果 %1 已损坏，此前的通过结果均不再有效</translation>
    </message>
    <message>
        <source>the incidents</source>
        <translation>事件</translation>
    </message>
    <message>
        <source>the last episodes failed</source>
        <translation>最近几个回合失败了</translation>
    </message>
    <message>
        <source>the link</source>
        <translation>链路</translation>
    </message>
    <message>
        <source>the link to the operator was lost</source>
        <translation>与操作员的连接已中断</translation>
    </message>
    <message>
        <source>the link was lost and came back</source>
        <translation>连接曾中断，现已恢复</translation>
    </message>
    <message>
        <source>the links&apos; masses, from the model or a calibration</source>
        <translation>连杆质量（来自模型或标定）</translation>
    </message>
    <message>
        <source>the log was read again meanwhile</source>
        <translation>日志在此期间被重新读取</translation>
    </message>
    <message>
        <source>the logbook cannot be written: %1</source>
        <translation>无法写入值班日志：%1</translation>
    </message>
    <message>
        <source>the monitor already has %1 consoles</source>
        <translation>监控进程已连接 %1 个控制台</translation>
    </message>
    <message>
        <source>the monitor has not heard the robot yet</source>
        <translation>监控进程还没有收到机器人的消息</translation>
    </message>
    <message>
        <source>the monitor stopped before the end of the log</source>
        <translation>监控进程在日志结束前停止</translation>
    </message>
    <message>
        <source>the monitor stopped, and the recording has a gap</source>
        <translation>监控进程曾停止，记录有缺口</translation>
    </message>
    <message>
        <source>the nominal scenarios need %1, and it has %2 of %3</source>
        <translation>标称场景要求 %1，而它 %3 次中成功 %2 次</translation>
    </message>
    <message>
        <source>the note has %1 characters, and may have %2: shorten it</source>
        <translation>备注有 %1 个字符，最多 %2 个：请缩短</translation>
    </message>
    <message>
        <source>the operator&apos;s mark</source>
        <translation>操作员的标记</translation>
    </message>
    <message>
        <source>the pass does not name %1 as its candidate</source>
        <translation>该通过结果的候选版本不是 %1</translation>
    </message>
    <message>
        <source>the picture cannot be read</source>
        <translation>无法读取图像</translation>
    </message>
    <message>
        <source>the pictures of %1</source>
        <translation>%1 的画面</translation>
    </message>
    <message>
        <source>the pictures of the camera &apos;%1&apos; have changed their size</source>
        <translation>相机“%1”的图像尺寸变了</translation>
    </message>
    <message>
        <source>the policy</source>
        <translation>策略</translation>
    </message>
    <message>
        <source>the policy acts unlike in its successes</source>
        <translation>策略的行为与其成功回合不同</translation>
    </message>
    <message>
        <source>the policy asks %1 to go far past its limits: check its units</source>
        <translation>策略要求 %1 远超其限位：请检查单位</translation>
    </message>
    <message>
        <source>the policy asks for a pose that is far from the arm&apos;s</source>
        <translation>策略要求的位姿远离机械臂当前位姿</translation>
    </message>
    <message>
        <source>the policy does not fit this cell: %1</source>
        <translation>该策略不适用于此单元：%1</translation>
    </message>
    <message>
        <source>the policy gave no answer for %1 ms</source>
        <translation>策略 %1 ms 没有应答</translation>
    </message>
    <message>
        <source>the policy is already driving</source>
        <translation>策略已在运行</translation>
    </message>
    <message>
        <source>the policy is driving</source>
        <translation>策略正在控制</translation>
    </message>
    <message>
        <source>the policy is driving · unverified</source>
        <translation>策略正在控制 · 未验证</translation>
    </message>
    <message>
        <source>the policy is not driving</source>
        <translation>策略未在运行</translation>
    </message>
    <message>
        <source>the policy raised %1: %2</source>
        <translation>策略抛出 %1：%2</translation>
    </message>
    <message>
        <source>the policy ran at %1 Hz instead of %2 Hz</source>
        <translation>策略以 %1 Hz 运行，而非 %2 Hz</translation>
    </message>
    <message>
        <source>the policy returned something that is not a number</source>
        <translation>策略返回了非数值</translation>
    </message>
    <message>
        <source>the policy server failed: %1</source>
        <translation>策略服务器出错：%1</translation>
    </message>
    <message>
        <source>the policy server gave no answer for %1 ms</source>
        <translation>策略服务器 %1 ms 没有应答</translation>
    </message>
    <message>
        <source>the positions of its joints</source>
        <translation>相关关节的位置</translation>
    </message>
    <message>
        <source>the recording of incident %1 cannot be read: %2</source>
        <translation>无法读取事件 %1 的记录：%2</translation>
    </message>
    <message>
        <source>the recording of incident %1 is cut short or damaged</source>
        <translation>事件 %1 的记录不完整或已损坏</translation>
    </message>
    <message>
        <source>the recording of that time has been deleted</source>
        <translation>那段时间的记录已被删除</translation>
    </message>
    <message>
        <source>the report&apos;s text is too long</source>
        <translation>报告的文字过长</translation>
    </message>
    <message>
        <source>the review of incident %1 is damaged: review it again</source>
        <translation>事件 %1 的复核已损坏：请重新复核</translation>
    </message>
    <message>
        <source>the robot already has the calibration that its cell file names</source>
        <translation>机器人使用的已是其单元文件指定的标定</translation>
    </message>
    <message>
        <source>the robot cannot store its state (%1), so it will restart stopped</source>
        <translation>机器人无法保存其状态（%1），重启后将处于停止状态</translation>
    </message>
    <message>
        <source>the robot cannot write its audit log (%1)</source>
        <translation>机器人无法写入操作记录（%1）</translation>
    </message>
    <message>
        <source>the robot does not have %1, and it has not been sent</source>
        <translation>机器人没有 %1，且尚未发送</translation>
    </message>
    <message>
        <source>the robot does not say where its base is, so it cannot be kept clear</source>
        <translation>机器人未报告底盘位置，因此无法避让</translation>
    </message>
    <message>
        <source>the robot gave no reason</source>
        <translation>机器人未说明原因</translation>
    </message>
    <message>
        <source>the robot gives no joint torques, so it will not hold for a collision</source>
        <translation>机器人不提供关节力矩，因此碰撞时不会保持不动</translation>
    </message>
    <message>
        <source>the robot gives no reading of its base&apos;s tilt and speed</source>
        <translation>机器人未提供底盘倾角和速度的读数</translation>
    </message>
    <message>
        <source>the robot has another policy that is named %1</source>
        <translation>机器人上已有另一个名为 %1 的策略</translation>
    </message>
    <message>
        <source>the robot has fallen</source>
        <translation>机器人已跌倒</translation>
    </message>
    <message>
        <source>the robot is in a protective stop</source>
        <translation>机器人处于保护性停止</translation>
    </message>
    <message>
        <source>the robot is in a safeguard stop</source>
        <translation>机器人处于防护停止</translation>
    </message>
    <message>
        <source>the robot is not stopped</source>
        <translation>机器人未处于停止状态</translation>
    </message>
    <message>
        <source>the robot is not upright: put it on its feet first</source>
        <translation>机器人未直立：请先将它扶正</translation>
    </message>
    <message>
        <source>the robot is stopped: Reset first</source>
        <translation>机器人已停止：请先复位</translation>
    </message>
    <message>
        <source>the robot no longer has the same %1</source>
        <translation>机器人上的 %1 已不是原来的版本</translation>
    </message>
    <message>
        <source>the robot took no commands within %1 s</source>
        <translation>机器人在 %1 秒内未接受指令</translation>
    </message>
    <message>
        <source>the robot&apos;s disk does not answer, so its state is not being stored</source>
        <translation>机器人的磁盘没有响应，其状态未被保存</translation>
    </message>
    <message>
        <source>the robot&apos;s driver does not have the joint %1</source>
        <translation>机器人的驱动没有关节 %1</translation>
    </message>
    <message>
        <source>the robot&apos;s safety system has stopped it</source>
        <translation>机器人的安全系统已使其停止</translation>
    </message>
    <message>
        <source>the shadow of %1: %2</source>
        <translation>%1 的影子运行：%2</translation>
    </message>
    <message>
        <source>the summary of incident %1 is damaged</source>
        <translation>事件 %1 的摘要已损坏</translation>
    </message>
    <message>
        <source>the summary of incident %1 is missing</source>
        <translation>事件 %1 的摘要缺失</translation>
    </message>
    <message>
        <source>the target is more than %1 mm from the tool</source>
        <translation>目标距工具超过 %1 mm</translation>
    </message>
    <message>
        <source>the task is judged by its velocity command</source>
        <translation>该任务按其速度指令评判</translation>
    </message>
    <message>
        <source>the task&apos;s velocity command is not a number</source>
        <translation>任务的速度指令不是数值</translation>
    </message>
    <message>
        <source>the tool hardly turns between the poses: add some that are turned by 20° about two axes</source>
        <translation>各位姿之间工具几乎没有转动：请增加绕两个轴转动 20° 的位姿</translation>
    </message>
    <message>
        <source>the tool turns about one axis only, so the camera&apos;s place along it is open: add poses that are turned by 20° about the base&apos;s %1 and %2</source>
        <translation>工具只绕一个轴转动，无法确定相机沿该轴的位置：请增加绕基座 %1 轴和 %2 轴转动 20° 的位姿</translation>
    </message>
    <message>
        <source>the twin fails from here</source>
        <translation>孪生体从当前状态出发会失败</translation>
    </message>
    <message>
        <source>the twin misses: %1</source>
        <translation>孪生体未达成：%1</translation>
    </message>
    <message>
        <source>the twin&apos;s own runs</source>
        <translation>孪生体自身的运行</translation>
    </message>
    <message>
        <source>the video cannot be read</source>
        <translation>无法读取视频</translation>
    </message>
    <message>
        <source>the warning is about an earlier attempt, or this episode was held already</source>
        <translation>该预警针对的是之前的尝试，或本回合已保持过一次</translation>
    </message>
    <message>
        <source>the way home is blocked</source>
        <translation>回原位的路径受阻</translation>
    </message>
    <message>
        <source>then: %1 · %2</source>
        <translation>当时：%1 · %2</translation>
    </message>
    <message>
        <source>there are too few different poses: %1, where %2 are needed and %3 advised</source>
        <translation>不同的位姿太少：只有 %1 个，至少需要 %2 个，建议 %3 个</translation>
    </message>
    <message>
        <source>there can be %1 derived signals: remove one</source>
        <translation>最多 %1 个派生信号：请删除一个</translation>
    </message>
    <message>
        <source>there can be %1 plots: remove one</source>
        <translation>最多 %1 个曲线图：请删除一个</translation>
    </message>
    <message>
        <source>there is no earlier version to roll back to</source>
        <translation>没有可回滚到的更早版本</translation>
    </message>
    <message>
        <source>there is no link to the robot</source>
        <translation>与机器人没有连接</translation>
    </message>
    <message>
        <source>there is no policy &apos;%1&apos;; the versions are %2</source>
        <translation>没有策略“%1”；现有版本为 %2</translation>
    </message>
    <message>
        <source>this base cannot move sideways</source>
        <translation>此底盘无法横向移动</translation>
    </message>
    <message>
        <source>this cell already has a monitor</source>
        <translation>此单元已有监控进程</translation>
    </message>
    <message>
        <source>this cell does not hold on a warning</source>
        <translation>本单元不因预警而保持</translation>
    </message>
    <message>
        <source>this cell has no policy: deploy one first</source>
        <translation>此单元没有策略：请先部署一个</translation>
    </message>
    <message>
        <source>this cell needs an operator&apos;s console, and none is connected</source>
        <translation>此单元需要操作员控制台，但当前没有连接</translation>
    </message>
    <message>
        <source>this console&apos;s key does not allow it</source>
        <translation>此控制台的密钥无此权限</translation>
    </message>
    <message>
        <source>this robot is watch-only: use the robot&apos;s own stop</source>
        <translation>此机器人仅供监看：请使用机器人自身的停止</translation>
    </message>
    <message>
        <source>tilt</source>
        <translation>倾斜</translation>
    </message>
    <message>
        <source>time</source>
        <translation>时间</translation>
    </message>
    <message>
        <source>timing</source>
        <translation>时序</translation>
    </message>
    <message>
        <source>to load a bundle of more than 16 MiB would hold up the control loop: hold or stop the robot first</source>
        <translation>加载超过 16 MiB 的策略包会拖慢控制循环：请先让机器人保持或停止</translation>
    </message>
    <message>
        <source>tool</source>
        <translation>工具</translation>
    </message>
    <message>
        <source>touches at rest, and hard pushes</source>
        <translation>静止时的触碰和猛烈推撞</translation>
    </message>
    <message>
        <source>traction</source>
        <translation>附着力</translation>
    </message>
    <message>
        <source>traction of %1 times</source>
        <translation>附着力 %1 倍</translation>
    </message>
    <message>
        <source>trunk mass</source>
        <translation>躯干质量</translation>
    </message>
    <message>
        <source>twin</source>
        <translation>孪生体</translation>
    </message>
    <message>
        <source>twin %1</source>
        <translation>孪生体 %1</translation>
    </message>
    <message>
        <source>twin effort</source>
        <translation>孪生体力矩</translation>
    </message>
    <message>
        <source>twin position</source>
        <translation>孪生体位置</translation>
    </message>
    <message>
        <source>twindeck: %1 cells</source>
        <translation>twindeck：%1 个单元</translation>
    </message>
    <message>
        <source>uncalibrated</source>
        <translation>未标定</translation>
    </message>
    <message>
        <source>under 10 s</source>
        <translation>10 秒以内</translation>
    </message>
    <message>
        <source>unexpected load</source>
        <translation>意外负载</translation>
    </message>
    <message>
        <source>unit?</source>
        <translation>单位？</translation>
    </message>
    <message>
        <source>unknown</source>
        <translation>未知</translation>
    </message>
    <message>
        <source>unnamed</source>
        <translation>未命名</translation>
    </message>
    <message>
        <source>unreachable</source>
        <translation>无法连接</translation>
    </message>
    <message>
        <source>unverified</source>
        <translation>未验证</translation>
    </message>
    <message>
        <source>velocity</source>
        <translation>速度</translation>
    </message>
    <message>
        <source>velocity noise</source>
        <translation>速度噪声</translation>
    </message>
    <message>
        <source>verdict at %1</source>
        <translation>满 %1 次后给出结论</translation>
    </message>
    <message>
        <source>view blocked</source>
        <translation>视野遮挡</translation>
    </message>
    <message>
        <source>view blocked by %1 %</source>
        <translation>视野被遮挡 %1 %</translation>
    </message>
    <message>
        <source>viewer</source>
        <translation>观察者</translation>
    </message>
    <message>
        <source>viscous</source>
        <translation>黏性摩擦</translation>
    </message>
    <message>
        <source>viscous friction</source>
        <translation>黏性摩擦</translation>
    </message>
    <message>
        <source>void pass against %1</source>
        <translation>与 %1 对比的通过结果已失效</translation>
    </message>
    <message>
        <source>w, x, y, z, as in MuJoCo</source>
        <translation>w、x、y、z（同 MuJoCo）</translation>
    </message>
    <message>
        <source>waiting for Run</source>
        <translation>等待按下运行</translation>
    </message>
    <message>
        <source>waiting for the next episode</source>
        <translation>等待下一回合</translation>
    </message>
    <message>
        <source>waiting for the start</source>
        <translation>等待开始</translation>
    </message>
    <message>
        <source>warming</source>
        <translation>温升系数</translation>
    </message>
    <message>
        <source>warns above %1%</source>
        <translation>超过 %1% 时预警</translation>
    </message>
    <message>
        <source>was %1 %2 s ago</source>
        <translation>%2 秒前为%1</translation>
    </message>
    <message>
        <source>watch only</source>
        <translation>仅监看</translation>
    </message>
    <message>
        <source>weak motor</source>
        <translation>电机乏力</translation>
    </message>
    <message>
        <source>weak motors</source>
        <translation>电机乏力</translation>
    </message>
    <message>
        <source>weak wheel motors</source>
        <translation>车轮电机乏力</translation>
    </message>
    <message>
        <source>weak_motor</source>
        <translation>电机出力不足</translation>
    </message>
    <message>
        <source>what arrived does not match its hash</source>
        <translation>收到的内容与其哈希不符</translation>
    </message>
    <message>
        <source>what it reads among the task&apos;s objects, or its package installed</source>
        <translation>将其读取的对象列入任务的物体，或安装其软件包</translation>
    </message>
    <message>
        <source>wheels&apos; delay</source>
        <translation>车轮延迟</translation>
    </message>
    <message>
        <source>withdrawn</source>
        <translation>已撤回</translation>
    </message>
    <message>
        <source>would have acted otherwise in %1% of %2 s</source>
        <translation>在 %2 秒中有 %1% 的时间动作会不同</translation>
    </message>
    <message>
        <source>x, y, z, w, as in ROS</source>
        <translation>x、y、z、w（同 ROS）</translation>
    </message>
    <message>
        <source>yaw</source>
        <translation>偏航角</translation>
    </message>
    <message>
        <source>yes</source>
        <translation>是</translation>
    </message>
    <message>
        <source>you already have control</source>
        <translation>您已有控制权</translation>
    </message>
    <message>
        <source>you do not have control: Take over first</source>
        <translation>您没有控制权：请先接管</translation>
    </message>
    <message>
        <source>you have control</source>
        <translation>您有控制权</translation>
    </message>
    <message>
        <source>you have control · at rest</source>
        <translation>您有控制权 · 已静止</translation>
    </message>
    <message>
        <source>you have control: Hand back instead</source>
        <translation>您有控制权：请改用交还</translation>
    </message>
    <message>
        <source>× failure</source>
        <translation>× 失败</translation>
    </message>
    <message>
        <source>× failure (marked)</source>
        <translation>× 失败（已标记）</translation>
    </message>
    <message>
        <source>× missed: %1</source>
        <translation>× 未达成：%1</translation>
    </message>
    <message>
        <source>– no data</source>
        <translation>– 无数据</translation>
    </message>
    <message>
        <source>“%1”</source>
        <translation>“%1”</translation>
    </message>
    <message>
        <source>“%1” has signals that this log lacks: %2.</source>
        <translation>“%1”中有此日志缺少的信号：%2。</translation>
    </message>
    <message>
        <source>• %1</source>
        <translation>• %1</translation>
    </message>
    <message>
        <source>▲ %1</source>
        <translation>▲ %1</translation>
    </message>
    <message>
        <source>▲ %1 more need you</source>
        <translation>▲ 另有 %1 个需要处理</translation>
    </message>
    <message>
        <source>▲ %1 of %2 need you</source>
        <translation>▲ %2 个单元中有 %1 个需要处理</translation>
    </message>
    <message>
        <source>▲ 1 more needs you</source>
        <translation>▲ 另有 1 个需要处理</translation>
    </message>
    <message>
        <source>▲ 1 of %1 needs you</source>
        <translation>▲ %1 个单元中有 1 个需要处理</translation>
    </message>
    <message>
        <source>▲ Alarms (%1)</source>
        <translation>▲ 报警 (%1)</translation>
    </message>
    <message>
        <source>▲ Fidelity %1</source>
        <translation>▲ 保真度 %1</translation>
    </message>
    <message>
        <source>▲ Likely to fail</source>
        <translation>▲ 很可能失败</translation>
    </message>
    <message>
        <source>▲ Likely to fail: take over?  T</source>
        <translation>▲ 很可能失败：是否接管？  T</translation>
    </message>
    <message>
        <source>▲ Not confirmed by %1. Try again.</source>
        <translation>▲ %1 未确认。请重试。</translation>
    </message>
    <message>
        <source>▲ Not in this log: %1</source>
        <translation>▲ 此日志中没有：%1</translation>
    </message>
    <message>
        <source>▲ The robot&apos;s record has been changed or damaged: %1</source>
        <translation>▲ 机器人的操作记录已被改动或损坏：%1</translation>
    </message>
    <message>
        <source>▲ Too long: %1 characters of at most %2</source>
        <translation>▲ 过长：%1 个字符，最多 %2 个</translation>
    </message>
    <message>
        <source>▲ Type something first, or press Cancel</source>
        <translation>▲ 请先输入内容，或按“取消”</translation>
    </message>
    <message>
        <source>▲ Type the name of whoever takes over</source>
        <translation>▲ 请输入接班人的姓名</translation>
    </message>
    <message>
        <source>▲ damaged</source>
        <translation>▲ 已损坏</translation>
    </message>
    <message>
        <source>▲ failed</source>
        <translation>▲ 失败</translation>
    </message>
    <message>
        <source>▲ failed in shadow</source>
        <translation>▲ 影子运行失败</translation>
    </message>
    <message>
        <source>▲ failed probation</source>
        <translation>▲ 未通过试用期</translation>
    </message>
    <message>
        <source>▲ halted</source>
        <translation>▲ 已中止</translation>
    </message>
    <message>
        <source>▲ medium</source>
        <translation>▲ 中</translation>
    </message>
    <message>
        <source>▲▲ high</source>
        <translation>▲▲ 高</translation>
    </message>
    <message>
        <source>△ DRIFTED</source>
        <translation>△ 已漂移</translation>
    </message>
    <message>
        <source>△ low</source>
        <translation>△ 低</translation>
    </message>
    <message>
        <source>▼ Note</source>
        <translation>▼ 备注</translation>
    </message>
    <message>
        <source>◀ Line</source>
        <translation>◀ 产线</translation>
    </message>
    <message>
        <source>◆ waiting</source>
        <translation>◆ 等待</translation>
    </message>
    <message>
        <source>○ gripper closed, empty</source>
        <translation>○ 夹爪已闭合，未夹到东西</translation>
    </message>
    <message>
        <source>○ gripper open</source>
        <translation>○ 夹爪已张开</translation>
    </message>
    <message>
        <source>○ in shadow</source>
        <translation>○ 影子运行</translation>
    </message>
    <message>
        <source>○ not recording</source>
        <translation>○ 未记录</translation>
    </message>
    <message>
        <source>● LIVE</source>
        <translation>● 实时</translation>
    </message>
    <message>
        <source>● active</source>
        <translation>● 活动</translation>
    </message>
    <message>
        <source>● gripper closed</source>
        <translation>● 夹爪已闭合</translation>
    </message>
    <message>
        <source>● holding something</source>
        <translation>● 夹着东西</translation>
    </message>
    <message>
        <source>● on probation</source>
        <translation>● 试用期</translation>
    </message>
    <message>
        <source>● recording</source>
        <translation>● 记录中</translation>
    </message>
    <message>
        <source>● slowed</source>
        <translation>● 已降速</translation>
    </message>
    <message>
        <source>● under way</source>
        <translation>● 进行中</translation>
    </message>
    <message>
        <source>✓ The first rows read as %1 Hz, with angles of up to %2°.</source>
        <translation>✓ 前几行读作 %1 Hz，角度最大为 %2°。</translation>
    </message>
    <message>
        <source>✓ The first rows read as %1 Hz.</source>
        <translation>✓ 前几行读作 %1 Hz。</translation>
    </message>
    <message>
        <source>✓ The robot&apos;s record is whole from entry %1 to %2</source>
        <translation>✓ 机器人的操作记录从第 %1 条到第 %2 条完整</translation>
    </message>
    <message>
        <source>✓ This view is taken: jog to the next</source>
        <translation>✓ 此视图已采集：请点动到下一个位置</translation>
    </message>
    <message>
        <source>✓ passed</source>
        <translation>✓ 已通过</translation>
    </message>
    <message>
        <source>✓ success</source>
        <translation>✓ 成功</translation>
    </message>
    <message>
        <source>✓ success (marked)</source>
        <translation>✓ 成功（已标记）</translation>
    </message>
</context>
</TS>
